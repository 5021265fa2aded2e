// The two charts over game time, for overlays and the producer's page.

import { h } from "./dom.js";
import { SIDES, canDraw, winChance } from "./words.js";

const SHOOTOUT_SECONDS = 240; // the width that a shootout is given
const QUARTERS = [1, 0.75, 0.5, 0.25, 0];
const MARGIN = { left: 66, right: 26, top: 24, bottom: 42 };

/** Scales for a chart of this size, and its periods as bands. */
function frame(state, width, height) {
  const bands = state.xg_by_period.slice();
  const played = bands[bands.length - 1].start + bands[bands.length - 1].seconds;
  const attempts = state.timeline.filter((play) => play.period_name === "SO");
  if (attempts.length) bands.push({ name: "SO", start: played, seconds: SHOOTOUT_SECONDS });
  const total = played + (attempts.length ? SHOOTOUT_SECONDS : 0);
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const at = (seconds) => +(left + ((right - left) * Math.min(seconds, total)) / total).toFixed(1);
  const x = (play) => {
    const turn = (attempts.indexOf(play) + 1) / attempts.length;
    return at(play.period_name === "SO" ? played + SHOOTOUT_SECONDS * turn : play.elapsed);
  };
  const y = (share) => +(bottom - (bottom - top) * share).toFixed(1);
  const periods = bands.map(({ name, start, seconds }, index) => [
    h(index % 2 ? "rect.band.odd" : "rect.band", {
      x: at(start),
      y: top,
      width: at(start + seconds) - at(start),
      height: bottom - top,
    }),
    h("text.period", { x: at(start + seconds / 2), y: height - 10 }, name),
  ]);
  const rule = (share, label, kind = "") => [
    h("line.rule", { class: kind, x1: left, x2: right, y1: y(share), y2: y(share) }),
    h("text.tick", { x: left - 14, y: y(share) + 8 }, label),
  ];
  const svg = (axes, ...plot) =>
    h(
      "svg.chart",
      { viewBox: `0 0 ${width} ${height}` },
      h("g", periods),
      h("g", axes),
      h("g.plot", plot),
    );
  return { left, top, bottom, x, y, rule, svg };
}

function goalMark(goal, cx, cy) {
  return h(
    "g.goal-mark",
    { key: goal.play, class: goal.side, transform: `translate(${cx} ${cy})` },
    h("circle", { r: 15 }),
    h("text", { y: 7 }, "G"),
  );
}

function last(list) {
  return list[list.length - 1];
}

export function xgRace(state, width, height) {
  const { left, bottom, x, y, rule, svg } = frame(state, width, height);
  const most = Math.max(state.home_xg, state.away_xg, 0.9);
  const step = most < 2 ? 0.5 : Math.ceil(most / 6);
  const steps = Math.floor(most / step) + 1;
  const level = (xg) => y(xg / (steps * step));
  const now = state.timeline.length ? x(last(state.timeline)) : left;
  const lines = SIDES.map((side) => {
    const rises = state.shots.filter((shot) => shot.side === side);
    const d = `M${left} ${bottom}${rises.map((s) => `H${x(s)}V${level(s[`${side}_xg`])}`).join("")}H${now}`;
    return h("path.line", { class: side, d });
  });
  const marks = state.goals.map((goal) => {
    // A goal whose shot the feed lacks sits on the line as it then stood.
    const shot =
      state.shots.find((each) => each.play === goal.play) ||
      last(state.shots.filter((each) => each.elapsed <= goal.elapsed));
    return goalMark(goal, x(goal), level(shot ? shot[`${goal.side}_xg`] : 0));
  });
  const axes = Array.from({ length: steps + 1 }, (_, n) => rule(n / steps, (n * step).toFixed(1)));
  return svg(axes, lines, marks);
}

export function winChart(state, width, height) {
  const scales = frame(state, width, height);
  const { left, x, y } = scales;
  const plays = state.timeline.length ? state.timeline : [{ ...state, elapsed: 0 }];
  // A goal is a cliff: a slope towards it would show a forecast that was never made.
  const trace = (chance) =>
    `M${left} ${y(chance(plays[0]))}${plays.map((play) => `H${x(play)}V${y(chance(play))}`).join("")}`;
  return (canDraw(state) ? threeWays : twoWays)(state, scales, trace, x(last(plays)));
}

/** With draws, one team's chance does not tell the other's, so each result has a line. */
function threeWays(state, { left, top, x, y, rule, svg }, trace) {
  const results = ["draw", ...SIDES];
  const chance = (result) => (play) => (result === "draw" ? play.draw : winChance(play, result));
  const names = results.map((result) =>
    h("tspan", { class: result, dx: 14 }, result === "draw" ? "Draw" : state[result]),
  );
  return svg(
    [
      QUARTERS.map((share) => rule(share, `${share * 100}%`)),
      h("text.end", { x: left, y: top + 34 }, names),
    ],
    results.map((result) => h("path.line", { class: result, d: trace(chance(result)) })),
    state.goals.map((goal) => goalMark(goal, x(goal), y(winChance(goal, goal.side)))),
  );
}

function twoWays(state, { left, top, bottom, x, y, rule, svg }, trace, now) {
  const areas = SIDES.map((side) => {
    const limit = (play) => Math[side === "home" ? "max" : "min"](play.home_win, 0.5);
    return h("path.lead", { class: side, d: `${trace(limit)}V${y(0.5)}H${left}Z` });
  });
  const axes = QUARTERS.map((share) =>
    rule(share, `${Math.max(share, 1 - share) * 100}%`, share === 0.5 ? "even" : ""),
  );
  const ends = [
    h("text.end.home", { x: left + 14, y: top + 34 }, state.home),
    h("text.end.away", { x: left + 14, y: bottom - 14 }, state.away),
  ];
  return svg(
    [axes, ends],
    areas,
    h("path.line.neutral", { d: trace((play) => play.home_win) }),
    h("circle.now", { cx: now, cy: y(state.home_win), r: 7 }),
    state.goals.map((goal) => goalMark(goal, x(goal), y(goal.home_win))),
  );
}
