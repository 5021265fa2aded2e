// Labels. Numbers and the state of play come worded from the gateway, as in its flat row.

export const SIDES = ["away", "home"];
export const OUTCOMES = { goal: "Goal", saved: "Saved", missed: "Missed" };
export const STRENGTHS = {
  even: "Even strength",
  power_play: "Power play",
  short_handed: "Short-handed",
  empty_net: "Empty net",
  penalty_shot: "Penalty shot",
};
export const POSITIONS = {
  C: "Center",
  L: "Left wing",
  R: "Right wing",
  D: "Defense",
  G: "Goalie",
};

export function scoreline(state) {
  if (state.status === "pregame") return `${state.away} at ${state.home}`;
  return `${state.away} ${state.away_score} – ${state.home_score} ${state.home}`;
}

export function plural(count, noun) {
  return count === 1 ? noun : `${noun}s`;
}

/** A feed that lists only goals has none. */
export const hasXg = (state) => state.home_xg !== null;
