// Numbers and codes as a viewer reads them.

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

/** Only a game that is over has certainties. */
export function percent(chance, settled) {
  const whole = Math.round(chance * 100);
  if (!settled && (whole <= 0 || whole >= 100)) return whole > 0 ? ">99%" : "<1%";
  return `${whole}%`;
}

/** The two add up to 100%, also when both would round up. */
export function winChance(state, side) {
  const home = Math.round(state.home_win * 100) / 100;
  return percent(side === "home" ? home : 1 - home, state.status === "final");
}

export function signed(value) {
  const text = Math.abs(value).toFixed(2);
  return Number(text) === 0 ? text : `${value > 0 ? "+" : "−"}${text}`;
}

export function shotXg(xg) {
  return xg < 0.005 ? "<0.01" : xg.toFixed(2);
}

/** On air there is no clock: ours stands at the last play, and would contradict the arena's. */
export function stageOf(state) {
  if (state.status === "pregame") return "Pregame";
  if (state.status === "final") return state.period > 3 ? `Final/${state.period_name}` : "Final";
  if (state.period_name === "SO") return "Shootout";
  if (state.status === "intermission") return `End of ${state.period_name}`;
  return state.period > 3 ? state.period_name : `${state.period_name} period`;
}

export function clockOf(state) {
  const running = state.status === "live" && state.period_name !== "SO";
  return running ? `${state.period_name} ${state.time_left}` : stageOf(state);
}

export function scoreline(state) {
  if (state.status === "pregame") return `${state.away} at ${state.home}`;
  return `${state.away} ${state.away_score} – ${state.home_score} ${state.home}`;
}

export function plural(count, noun) {
  return count === 1 ? noun : `${noun}s`;
}

/** A feed that lists only goals has none. */
export const hasXg = (state) => state.home_xg !== null;
