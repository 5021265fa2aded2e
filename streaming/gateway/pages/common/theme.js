// The typeface, and team colours made to work on a dark panel.

const SUBSETS = {
  "latin-ext": "U+0100-02BA, U+1E00-1EFF",
  latin: "U+0000-00FF, U+0131, U+0152-0153, U+2000-2212",
};
const LEAST_LUMINANCE = 0.21; // of a line or a dot
let loaded;

/** Fonts belong to the document: a shadow root's style sheet cannot declare them. */
export function loadFonts() {
  const faces = () =>
    ["500", "700"].flatMap((weight) =>
      Object.entries(SUBSETS).map(([subset, unicodeRange]) => {
        const url = new URL(`../fonts/barlow-condensed-${subset}-${weight}.woff2`, import.meta.url);
        const face = new FontFace("Rinkcast Barlow", `url("${url}")`, { weight, unicodeRange });
        document.fonts.add(face);
        return face.load();
      }),
    );
  loaded = loaded || Promise.all(faces());
  return loaded;
}

function luminance(channels) {
  const [red, green, blue] = channels.map((channel) => (channel / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

/** For each side: the colour itself, the text that reads on it, and a tint that shows on the panel. */
export function paint(element, settings) {
  for (const side of ["home", "away"]) {
    const color = settings[`${side}_color`];
    const channels = color.match(/\w\w/g).map((pair) => parseInt(pair, 16));
    let tint = channels;
    while (luminance(tint) < LEAST_LUMINANCE) tint = tint.map((c) => Math.min(255, c * 1.08 + 2));
    element.style.setProperty(`--${side}`, color);
    element.style.setProperty(`--${side}-ink`, luminance(channels) > 0.33 ? "#0a0f18" : "#fff");
    element.style.setProperty(`--${side}-tint`, `rgb(${tint.map(Math.round)})`);
  }
}
