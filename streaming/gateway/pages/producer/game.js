// One game's charts and tables.

import { winChart, xgRace } from "../common/charts.js";
import { h } from "../common/dom.js";
import { SIDES, hasXg, say, shotsNamed } from "../common/words.js";
import { briefCard, playsCard, shotMapCard } from "./plays.js";
import { card, named, table } from "./widgets.js";

const MAP = { width: 1000, height: 430, edge: 50 };
const NAMED_PLAYERS = 6;

function splits(state, rows, label) {
  const cell = (split, side) => `${split[`${side}_xg`].toFixed(2)}  (${split[`${side}_goals`]})`;
  return table(
    ["xG (goals)", ...SIDES.map((side) => named(side, state[side]))],
    rows.map((split) => [label(split), ...SIDES.map((side) => cell(split, side))]),
  );
}

/** A small dot for each play, and a large one where each player's plays are on average. */
function embeddingMap(points) {
  const scale = (axis, size) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (point) =>
      MAP.edge + (size - 2 * MAP.edge) * (high > low ? (point[axis] - low) / (high - low) : 0.5);
  };
  const [x, y] = [scale("x", MAP.width), scale("y", MAP.height)];
  const at = (point) => ({
    transform: `translate(${x(point).toFixed(1)}px, ${y(point).toFixed(1)}px)`,
  });
  const nameOf = (point) => point.player_name || point.player;
  const players = new Map();
  for (const point of points)
    players.set(point.player, [...(players.get(point.player) || []), point]);
  const latest = [];
  const centres = Array.from(players.values(), (own) => {
    const mean = (axis) => own.reduce((sum, point) => sum + point[axis], 0) / own.length;
    return { ...own[own.length - 1], x: mean("x"), y: mean("y") };
  });
  for (const { player } of points.slice(-NAMED_PLAYERS).reverse()) {
    const centre = centres.find((each) => each.player === player);
    const clear = (other) =>
      Math.abs(x(other) - x(centre)) > 170 || Math.abs(y(other) - y(centre)) > 26;
    if (latest.every(clear)) latest.push(centre);
  }
  const dot = (kind, r, label) => (point) =>
    h("circle", { class: `${kind} ${point.side}`, r, style: at(point) }, h("title", label(point)));
  return [
    h(
      "svg.chart.embeddings",
      { viewBox: `0 0 ${MAP.width} ${MAP.height}` },
      h("g", points.map(dot("play", 4, (point) => `${nameOf(point)}: ${point.action}`))),
      h("g", centres.map(dot("player", 9, nameOf))),
      h(
        "g",
        latest.map((point) =>
          h("text", { key: point.player, y: -16, style: at(point) }, nameOf(point)),
        ),
      ),
    ),
    h(
      "p.muted",
      "Small dots are plays and large ones players; the latest to act are named. ",
      points.some((point) => !point.known) &&
        "Players whom the model has never seen are placed by their plays alone.",
    ),
  ];
}

/** Nothing once the game is decided or in a shootout, or with a model that does not say. */
function nextScorers(state) {
  const rows = state.text.scorers.map((one) => [
    named(one.side, one.name),
    state[one.side],
    one.chance_text,
  ]);
  const columns = ["If there is another goal", "Team", "Chance"];
  return rows.length > 0 && card("Next scorer", table(columns, rows));
}

export function gameView(page) {
  const { state, points } = page.contact;
  if (!state.complete) {
    return [h("p.notice", "This game's plays are not in the topics, or are still being read.")];
  }
  const chances = card("Win probability", winChart(state, 1000, 400));
  if (!hasXg(state)) return [chances, playsCard(page, state), nextScorers(state)];
  const shooter = (each) => [
    named(each.side, each.name || each.player),
    each.shots,
    each.goals,
    each.xg.toFixed(2),
  ];
  const goalie = (each) => [
    named(each.side, each.name || each.player),
    each.saves,
    each.goals_against,
    each.xg_against.toFixed(2),
    each.saved_above_expected_text,
  ];
  return [
    briefCard(state),
    nextScorers(state),
    chances,
    card("Expected goals", xgRace(state, 1000, 400)),
    shotMapCard(page, state),
    card("Embeddings", embeddingMap(points)),
    playsCard(page, state),
    card(
      "Players",
      h(
        ".scroll",
        table(
          ["Goalie", "Saves", "Goals against", "xG against", "Saved above expected"],
          state.goalies.map(goalie),
        ),
        table(["Shooter", shotsNamed(state, 2), "Goals", "xG"], state.xg_by_player.map(shooter)),
      ),
    ),
    card(
      "By period",
      splits(state, state.xg_by_period, (split) => split.name),
    ),
    card(
      "By strength",
      splits(state, state.xg_by_strength, (split) => say(state, `strength.${split.strength}`)),
    ),
  ];
}
