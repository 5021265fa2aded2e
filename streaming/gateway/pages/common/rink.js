// The game's boards around the standard markings, in feet from centre ice.
// SVG's y points down, so a shot's y is negated.

import { h } from "./dom.js";
import { listsMisses, say } from "./words.js";

const ENDS = [-1, 1];
const GOAL_LINE = 89;
const CORNER = 28;
const FOOT = 0.3048;

/** A line from boards to boards, which is shorter where they curve. */
function across(x, [length, width]) {
  const intoCorner = Math.max(0, x - (length - CORNER));
  const y = (width - CORNER + Math.sqrt(CORNER ** 2 - intoCorner ** 2)).toFixed(1);
  return { d: `M${x}-${y}V${y}` };
}

/** The rink from this x to the far end. */
function view(from, [length, width]) {
  return `${from} ${-width - 1} ${length + 1 - from} ${2 * width + 2}`;
}

/** A scorer may put a shot a little beyond the boards. */
function within(shot, boards) {
  return [shot.x, -shot.y].map((at, n) => Math.max(-boards[n], Math.min(boards[n], at)));
}

function markings(boards) {
  const [length, width] = boards;
  return [
    h("rect.ice", { x: -length, y: -width, width: 2 * length, height: 2 * width, rx: CORNER }),
    h("path.red", across(0, boards)),
    h("circle.thin", { r: 15 }),
    ENDS.map((end) =>
      h(
        "g",
        { transform: `scale(${end} 1)` },
        h("path.blue", across(25, boards)),
        h("path.crease", { d: "M89-4H84.5A6 6 0 0 0 84.5 4H89Z" }),
        h("path.thin", across(GOAL_LINE, boards)),
        h("path.net", { d: "M89-3H92.3V3H89Z" }),
        ENDS.map((wing) => [
          h("circle.thin", { cx: 69, cy: 22 * wing, r: 15 }),
          [20, 69].map((cx) => h("circle.spot", { cx, cy: 22 * wing, r: 0.9 })),
        ]),
      ),
    ),
  ];
}

export function located(shot) {
  return shot.x !== null && shot.y !== null;
}

/** In the theme's units, or else in those of the game's own rink. */
export function distance(state, shot) {
  const feet = Math.hypot(GOAL_LINE - shot.x, shot.y);
  const units = state.theme.units || (state.header.rink || {}).units || "feet";
  return say(state, `figure.${units}`, {
    count: Math.round(units === "feet" ? feet : feet * FOOT),
  });
}

/** The home team attacks to the right. A dot's area follows its xG, and `tell` is its tooltip. */
export function shotMap(state, chosen = state.shots, tell = () => "") {
  const dot = (shot) => {
    const end = shot.side === "home" ? 1 : -1;
    const r = Math.max(0.9, 6 * Math.sqrt(shot.xg)).toFixed(2);
    const [x, y] = within(shot, state.boards);
    const place = { cx: x * end, cy: y * end, r };
    const mark = { key: shot.play, class: `${shot.side} ${shot.outcome}`, ...place };
    return [
      shot.outcome === "goal" && h("circle.ring", { ...mark, r: Number(r) + 1 }),
      h("circle.shot", mark, tell(shot) && h("title", tell(shot))),
    ];
  };
  const shots = chosen.filter(located);
  return h(
    "svg.rink",
    { viewBox: view(-state.boards[0] - 1, state.boards) },
    h("g", markings(state.boards)),
    h("g", shots.filter((shot) => shot.outcome !== "goal").map(dot)),
    h("g", shots.filter((shot) => shot.outcome === "goal").map(dot)),
  );
}

/** What the dots mean. */
export function shotKey(state) {
  const key = ["goal", "saved", "missed"]
    .filter((outcome) => outcome !== "missed" || listsMisses(state))
    .map((outcome) => [h("i", { class: outcome }), say(state, `outcome.${outcome}`)]);
  return h("span.key", key, h("em", say(state, "label.larger")));
}

/** The attacking half with one shot's path, or the whole rink for a shot from farther out. */
export function shotSpot(shot, boards) {
  const [x, y] = within(shot, boards);
  const spot = { cx: x, cy: y };
  return h(
    "svg.rink.single",
    { viewBox: view(Math.min(14, x - 12), boards), class: shot.side },
    h("g", markings(boards)),
    h("path.flight", { d: `M${x} ${y}L${GOAL_LINE} 0`, pathLength: 1 }),
    h("circle.ripple", { ...spot, r: 9 }),
    h("circle.puck", { ...spot, r: 3.6 }),
  );
}
