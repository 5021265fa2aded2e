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
  F: "Forward",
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

/** What a viewer must be told of a game that is not being played now. */
export const pretence = ({ simulated, replay }) =>
  (simulated && "Simulated") || (replay && "Replay");

export const listsMisses = (state) => state.header.coverage !== "on_goal";

/** What the state's `shots` are, which depends on what the feed lists. */
export function shotsNamed(state, count) {
  return listsMisses(state)
    ? plural(count, "Unblocked attempt")
    : `${plural(count, "Shot")} on goal`;
}

export const canDraw = (state) => state.text.draw !== null;

/** Of a state, or of a play in its timeline. */
export function winChance(moment, side) {
  return side === "home" ? moment.home_win : Math.max(0, 1 - moment.home_win - moment.draw);
}

/** A feed that lists only goals has none. */
export const hasXg = (state) => state.home_xg !== null;
