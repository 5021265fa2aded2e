// The two charts over game time, for overlays and the producer's page.

import { h } from "./dom.js";
import { SIDES, canDraw, figure, last, periodName, say, winChance } from "./words.js";

const SHOOTOUT_SECONDS = 240; // the width that a shootout is given
const QUARTERS = [1, 0.75, 0.5, 0.25, 0];
const MARGIN = { left: 76, right: 26, top: 24, bottom: 42 };
const MARK = 35; // the room that a goal's takes
const NAME = { width: 100, height: 30, letters: 5 }; // at the end of a line

/** Scales for a chart of this size, and its periods as bands. */
function frame(state, width, height, margin = MARGIN.right) {
  const bands = state.xg_by_period.slice();
  const played = bands[bands.length - 1].start + bands[bands.length - 1].seconds;
  const attempts = state.timeline.filter((play) => play.period_name === "SO");
  if (attempts.length) bands.push({ name: "SO", start: played, seconds: SHOOTOUT_SECONDS });
  const total = played + (attempts.length ? SHOOTOUT_SECONDS : 0);
  const [left, right] = [MARGIN.left, width - margin];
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
    h("text.period", { x: at(start + seconds / 2), y: height - 10 }, periodName(state, name)),
  ]);
  const rule = (share, label, kind = "") => [
    h("line.rule", { class: kind, x1: left, x2: right, y1: y(share), y2: y(share) }),
    h("text.tick", { x: left - 14, y: y(share) + 8 }, figure(state, label)),
  ];
  const svg = (axes, ...plot) =>
    h(
      "svg.chart",
      { viewBox: `0 0 ${width} ${height}` },
      h("g", periods),
      h("g", axes),
      h("g.plot", plot),
    );
  const marks = (level) =>
    goalMarks(state, (goal) => [x(goal), level(goal)], { left, top, bottom });
  return { left, top, bottom, x, y, rule, svg, marks };
}

/** The free place that is nearest a goal's own: above or below it, or else to its left. */
function placeFor([x, y], taken, { left, top, bottom }) {
  for (let back = 0; x - back >= left; back += MARK) {
    for (let step = 0; step * MARK < 2 * (bottom - top); step++) {
      const place = [x - back, y + (step % 2 ? -1 : 1) * Math.ceil(step / 2) * MARK];
      const clear = (other) => place.some((at, axis) => Math.abs(at - other[axis]) >= MARK - 1);
      if (place[1] >= top && place[1] <= bottom && taken.every(clear)) return place;
    }
  }
  return [x, y];
}

/** The visitors' are square, so that colour is not all that tells them apart. */
function goalMarks(state, pointOf, bounds) {
  const taken = [];
  const placed = state.goals.map((goal) => {
    taken.push(placeFor(pointOf(goal), taken, bounds));
    return { goal, point: pointOf(goal), place: last(taken) };
  });
  const square = { x: -14, y: -14, width: 28, height: 28, rx: 4 };
  return [
    placed.map(({ point, place }) => h("path.stem", { d: `M${point}L${place}` })),
    placed.map(({ goal, place }) =>
      h(
        "g.goal-mark",
        { key: goal.play, class: goal.side, transform: `translate(${place})` },
        goal.side === "home" ? h("circle", { r: 15 }) : h("rect", square),
        h("text", { y: 7 }, say(state, "label.goal_mark")),
      ),
    ),
  ];
}

/** Each line's name at its end, pushed apart where they would touch. `ends` are pairs of a result and a y. */
function lineNames(state, ends, now, { top, bottom }) {
  const sorted = ends.slice().sort((a, b) => a[1] - b[1]);
  let above = top - NAME.height;
  return sorted.map(([result, y], n) => {
    const lowest = bottom - (sorted.length - 1 - n) * NAME.height;
    above = Math.min(lowest, Math.max(y, above + NAME.height));
    const name = result === "draw" ? say(state, "label.draw") : state[result];
    return h(
      "text.end",
      { class: result, x: now + 22, y: above + 10 },
      name.slice(0, NAME.letters),
    );
  });
}

export function xgRace(state, width, height) {
  const scales = frame(state, width, height, NAME.width);
  const { left, bottom, x, y, rule, svg, marks } = scales;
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
  const goals = marks((goal) => {
    // A goal whose shot the feed lacks sits on the line as it then stood.
    const shot =
      state.shots.find((each) => each.play === goal.play) ||
      last(state.shots.filter((each) => each.elapsed <= goal.elapsed));
    return level(shot ? shot[`${goal.side}_xg`] : 0);
  });
  const axes = Array.from({ length: steps + 1 }, (_, n) => rule(n / steps, (n * step).toFixed(1)));
  const ends = SIDES.map((side) => [side, level(state[`${side}_xg`])]);
  return svg(axes, lines, goals, lineNames(state, ends, now, scales));
}

export function winChart(state, width, height) {
  const scales = frame(state, width, height, canDraw(state) ? NAME.width : undefined);
  const { left, x, y } = scales;
  const plays = state.timeline.length ? state.timeline : [{ ...state, elapsed: 0 }];
  // A goal is a cliff: a slope towards it would show a forecast that was never made.
  const trace = (chance) =>
    `M${left} ${y(chance(plays[0]))}${plays.map((play) => `H${x(play)}V${y(chance(play))}`).join("")}`;
  return (canDraw(state) ? threeWays : twoWays)(state, scales, trace, x(last(plays)));
}

/** With draws, one team's chance does not tell the other's, so each result has a line. */
function threeWays(state, scales, trace, now) {
  const { y, rule, svg, marks } = scales;
  const results = ["draw", ...SIDES];
  const chance = (result) => (play) => (result === "draw" ? play.draw : winChance(play, result));
  const ends = results.map((result) => [result, y(chance(result)(state))]);
  return svg(
    QUARTERS.map((share) => rule(share, `${share * 100}%`)),
    results.map((result) => h("path.line", { class: result, d: trace(chance(result)) })),
    marks((goal) => y(winChance(goal, goal.side))),
    lineNames(state, ends, now, scales),
  );
}

function twoWays(state, { left, top, bottom, y, rule, svg, marks }, trace, now) {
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
    marks((goal) => y(goal.home_win)),
  );
}
