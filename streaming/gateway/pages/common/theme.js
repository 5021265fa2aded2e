// A theme as the variables that the style sheets use, and its fonts and logos.

import { channelsOf, inkOn, kitsOf } from "./colors.js";
import { address } from "./feed.js";
import { SIDES } from "./words.js";

const OWN_FAMILY = '"Rinkcast Fira"';
const SAMPLE = "Expected goals 0.52 Winnipeg 100%";
const LEAST_TYPE = 0.8;
const RETRY_MS = 2000;

const files = new Map();
const typeSizes = new Map();
let loaded;

/** Fonts belong to the document: a shadow root's style sheet cannot declare them. */
function addFont(family, source, weight) {
  const face = new FontFace(family, source, { weight });
  document.fonts.add(face);
  return face.load();
}

/** The typeface of a theme that has none, and of any letter that a theme's own lacks. */
export function loadFonts() {
  const load = (weight) => {
    const url = new URL(`../fonts/fira-sans-extra-condensed-${weight}.woff2`, import.meta.url);
    return addFont(JSON.parse(OWN_FAMILY), `url("${url}")`, weight);
  };
  loaded = loaded || Promise.all(["500", "700"].map(load));
  return loaded;
}

const familyOf = ({ fonts }) => `Rinkcast-${fonts.regular}-${fonts.bold}`;

/** `{value}` once it has come, which is null if the browser cannot use it. `changed` is then called. */
function fetched(connection, theme, file, use, changed, key = file) {
  if (!files.has(key)) {
    const entry = { waiting: new Set() };
    const done = () => {
      for (const waiter of entry.waiting) waiter();
    };
    files.set(key, entry);
    fetch(address({ ...connection, delay: 0 }, ["themes", theme.name, file]))
      .then((response) => (response.ok ? response.blob() : Promise.reject(response)))
      .then((blob) =>
        use(blob).catch(() => {
          console.error(`rinkcast: this browser cannot use a file of the theme ${theme.name}`);
          return null;
        }),
      )
      .then(
        (value) => done(Object.assign(entry, { value })),
        () => setTimeout(() => done(files.delete(key)), RETRY_MS),
      );
  }
  const entry = files.get(key);
  if (!("value" in entry)) entry.waiting.add(changed);
  return entry;
}

function picture(blob) {
  const src = URL.createObjectURL(blob);
  const found = ({ target }) => ({ src, aspect: target.width / target.height || 1 });
  return new Promise((onload, onerror) =>
    Object.assign(new Image(), { onload, onerror, src }),
  ).then(found);
}

/** Gives `logo(file)`, its `src` and `aspect` or nothing; or null while the game's own have yet to come. */
export function logosOf(connection, { theme, teams }, changed) {
  const logo = (file) => fetched(connection, theme, file, picture, changed);
  const fonts = Object.entries(theme.fonts).map(([kind, file]) => {
    const add = async (blob) =>
      addFont(
        familyOf(theme),
        await new Response(blob).arrayBuffer(),
        kind === "bold" ? "700" : "500",
      );
    return fetched(connection, theme, file, add, changed, `${familyOf(theme)} ${kind}`);
  });
  const logos = [...Object.values(theme.logos), ...SIDES.map((side) => teams[side].logo)];
  const all = [...fonts, ...logos.filter(Boolean).map(logo)];
  return all.every((entry) => "value" in entry) ? (file) => file && logo(file).value : null;
}

/** The layouts are made for our narrow capitals, so a wider typeface is set a little smaller. */
function typeSize(family, capitals) {
  const key = `${family} ${capitals}`;
  if (!typeSizes.has(key)) {
    const context = document.createElement("canvas").getContext("2d");
    const width = (face, text) =>
      Object.assign(context, { font: `700 50px ${face}` }).measureText(text).width;
    const room = 1.1 * width(OWN_FAMILY, SAMPLE.toUpperCase());
    const share = room / width(family, capitals ? SAMPLE.toUpperCase() : SAMPLE);
    typeSizes.set(key, Math.max(LEAST_TYPE, Math.min(1, share)).toFixed(3));
  }
  return typeSizes.get(key);
}

/** For each side: the colour itself, the text that reads on it, and a tint that shows on the panel. */
export function teamColors(theme, teams, settings = {}) {
  const own = (side) =>
    settings[`${side}_color`] ? [settings[`${side}_color`]] : teams[side].colors;
  const kits = kitsOf({ home: own("home"), away: own("away") }, theme.colors);
  const variables = {};
  for (const side of SIDES) {
    variables[`--${side}`] = kits[side].color;
    variables[`--${side}-ink`] = inkOn(kits[side].color);
    variables[`--${side}-tint`] = `rgb(${kits[side].tint})`;
  }
  return variables;
}

export function paint(element, { theme, teams }, settings) {
  const { colors, capitals, corners, fonts } = theme;
  const [text, panel] = [colors.text, colors.panel].map(channelsOf);
  const family = fonts.regular ? `"${familyOf(theme)}", ${OWN_FAMILY}` : OWN_FAMILY;
  const variables = {
    "--panel": colors.panel,
    "--solid": colors.panel.slice(0, 7),
    "--text": colors.text,
    "--text-rgb": text,
    "--muted": `rgb(${text.map((channel, n) => Math.round(0.7 * channel + 0.3 * panel[n]))})`,
    "--heading": colors.heading,
    "--heading-text": colors.heading_text,
    "--accent": colors.accent,
    "--accent-ink": inkOn(colors.accent),
    "--edge": colors.edge,
    "--font": family,
    "--px": `${typeSize(family, capitals)}px`,
    "--case": capitals ? "uppercase" : "none",
    "--tracking": capitals ? "0.05em" : "0",
    ...teamColors(theme, teams, settings),
  };
  for (const [name, value] of Object.entries(variables)) element.style.setProperty(name, value);
  Object.assign(element.dataset, { theme: theme.name, corners });
  element.lang = theme.language;
}
