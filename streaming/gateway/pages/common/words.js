// Labels come from the state's theme. Sentences and most numbers come worded from the gateway, as in
// its flat row.

export const SIDES = ["away", "home"];

/** A phrase of the theme's language, filled in. `count` chooses between its "one|many". */
export function say({ theme }, key, values = {}) {
  const forms = theme.words[key].split("|");
  const many = forms.length > 1 && new Intl.PluralRules(theme.language).select(values.count);
  return forms[many && many !== "one" ? 1 : 0].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** A word of the feed's, which the language may not have. */
export const translated = ({ theme }, section, word) => theme.words[`${section}.${word}`] || word;

/** A number, or the English text of one. */
export function figure({ theme }, value, digits = 2) {
  const text = typeof value === "number" ? value.toFixed(digits) : value;
  return text.replace(
    /[.%]/g,
    (mark) => theme.words[mark === "." ? "figure.decimal" : "figure.percent"],
  );
}

export function periodName(state, name) {
  const [, count] = name.match(/^(\d+)OT$/) || [];
  return count ? say(state, "period.later_OT", { count }) : translated(state, "period", name);
}

export function scoreline(state) {
  if (state.status === "pregame") return say(state, "stage.visit", state);
  return `${state.away} ${state.away_score} – ${state.home_score} ${state.home}`;
}

export const facts = (...parts) => parts.filter(Boolean).join("  ·  ");

/** What a viewer must be told of a game that is not being played now. */
export const pretence = ({ simulated, replay }) =>
  (simulated && "simulated") || (replay && "replay");

export const listsMisses = (state) => state.header.coverage !== "on_goal";

/** What the state's `shots` are, which depends on what the feed lists. */
export const shotsNamed = (state, count) =>
  say(state, listsMisses(state) ? "label.unblocked" : "label.on_goal", { count });

export const canDraw = (state) => state.text.draw !== null;

/** Of a state, or of a play in its timeline. */
export function winChance(moment, side) {
  return side === "home" ? moment.home_win : Math.max(0, 1 - moment.home_win - moment.draw);
}

/** A feed that lists only goals has none. */
export const hasXg = (state) => state.home_xg !== null;

export const last = (list) => list[list.length - 1];
