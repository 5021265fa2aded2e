// The parts that several graphics are made of.

import { h } from "../common/dom.js";
import { canDraw, facts, pretence, say, scoreline, winChance } from "../common/words.js";

/** Its shape is given, so that the text beside it is fitted before the browser has drawn it. */
const picture = (kind, logo) =>
  logo &&
  h(`img.${kind}`, { key: logo.src, src: logo.src, alt: "", style: { "--aspect": logo.aspect } });

/** The strip along the top of every panel. `span` says what the figures are of, even with a caption. */
export function heading(
  state,
  title,
  { detail = [scoreline(state), state.text.stage], span } = {},
) {
  const { station, sponsor } = state.theme.logos;
  const pretends = pretence(state.header);
  return h(
    ".heading",
    picture("station", state.logo(station)),
    h("span.title.fit", state.caption || say(state, `title.${title}`)),
    span && h("span.span", facts(" ", span)),
    pretends && h("span.simulated", say(state, `stage.${pretends}`)),
    h(
      "span.detail.fit",
      detail.map((part) => h("span", part)),
    ),
    picture("sponsor", state.logo(sponsor)),
  );
}

export function crest(state, team) {
  const logo = state.logo(team.logo);
  return logo && h(".crest", picture("logo", logo));
}

export const plate = (side, text) => h(".plate", { class: side }, h("span.fit", text));

export const stat = (value, label) => h(".figure", h("b.fit", value), h(".label.fit", label));

/** Both teams by name, each with a figure, and what lies `between`. */
export function teams(state, figure, between) {
  const team = (side) =>
    h(
      ".team",
      { class: side },
      plate(side, figure(side)),
      crest(state, state.teams[side]),
      h(".name.fit", state.header[side].name),
    );
  return h(".teams", team("away"), between, team("home"));
}

/** Each team's chance of winning, around a bar. */
export function chances(state) {
  const chance = (side) => h(".chance.fit", { class: side }, state.text[`${side}_win`]);
  const share = (result, chance) => h(`.${result}`, { style: { "--share": `${chance * 100}%` } });
  const bar = [
    share("away", winChance(state, "away")),
    canDraw(state) && share("draw", state.draw),
  ];
  return [
    chance("away"),
    h(
      ".shares",
      h(".bar", bar, h(".home")),
      canDraw(state) && h(".label", `${say(state, "label.draw")} `, h("b", state.text.draw)),
    ),
    chance("home"),
  ];
}

export function likeliest(state) {
  const likely = ({ home, away }, n) => {
    const side = home === away ? "draw" : home > away ? "home" : "away";
    const winner = side === "draw" ? say(state, "label.draw") : state[side];
    return h(
      ".likely",
      { class: side },
      h("b.fit", `${winner} ${Math.max(home, away)}–${Math.min(home, away)}`),
      h("span", state.text.scores[n]),
    );
  };
  return h(".foot", h("span.label", say(state, "label.likeliest")), state.scores.map(likely));
}

/** A team's chance of winning, before a play and after it. */
export const swing = ({ before, after }) =>
  h(".swing", before && [h("span.before", before), h("i")], h("b", after));

/** Of the whole game or of one period, with its name; nothing if that has yet to begin. */
export const spanOf = (state, period) => state.comparisons.find((each) => each.period === period);

/** Rows in one column or, if they are more than it takes, in two. */
export function columns(rows, most) {
  const half = rows.length > most ? Math.ceil(rows.length / 2) : most;
  const some = [rows.slice(0, half), rows.slice(half)].filter((column) => column.length);
  return h(
    ".columns",
    { class: some.length > 1 ? "two" : "one" },
    some.map((column) => h(".rows", column)),
  );
}
