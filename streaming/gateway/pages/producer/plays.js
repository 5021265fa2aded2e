// A game's plays as a list and its shots on the rink, each with a filter, and its periods in brief.

import { h } from "../common/dom.js";
import { shotKey, shotMap } from "../common/rink.js";
import { SIDES } from "../common/words.js";
import { begin } from "./corrections.js";
import { OUTCOMES, button, card, named, select, table, when } from "./widgets.js";

const KINDS = {
  plays: ["All plays", () => true],
  attempts: ["Shots and misses", (play) => play.outcome],
  on_goal: ["Shots on goal", (play) => play.outcome && play.outcome !== "missed"],
  goals: ["Goals", (play) => play.outcome === "goal"],
};
const OPPOSED = { blocked_shot: "blocked by", faceoff: "won from", hit: "on", penalty: "drawn by" };

const filters = { list: { kind: "plays" }, map: { kind: "attempts" } };

function filterBar(page, state, name) {
  const filter = filters[name];
  const pick = (key) => ({
    onpick: (value) => {
      filter[key] = value;
      page.draw();
    },
  });
  const kinds = Object.entries(KINDS).map(([key, [label]]) => [key, label]);
  const periods = state.xg_by_period.map((each) => [each.period, each.name]);
  return h(
    ".controls",
    select("Show", name === "map" ? kinds.slice(1) : kinds, filter.kind, pick("kind")),
    select("Period", [["", "All"], ...periods], filter.period || "", pick("period")),
    select(
      "Team",
      [["", "Both"], ...SIDES.map((side) => [side, state[side]])],
      filter.side || "",
      pick("side"),
    ),
  );
}

const passes =
  ({ kind, period, side }) =>
  (play) =>
    KINDS[kind][1](play) &&
    (!period || play.period === Number(period)) &&
    (!side || play.side === side);

function describe({ action, outcome }) {
  if (outcome) return outcome === "goal" ? "Goal" : `Shot ${OUTCOMES[outcome].toLowerCase()}`;
  return action === "blocked_shot" ? "Shot blocked" : action.replace(/_/g, " ");
}

function who(state, play) {
  const name = named(play.side, play.player_name || state[play.side]);
  const other =
    play.opponent_name ||
    (play.action === "blocked_shot" && state[SIDES.find((side) => side !== play.side)]);
  return [
    name,
    other && OPPOSED[play.action] && h("small.muted", `${OPPOSED[play.action]} ${other}`),
  ];
}

export function playsCard(page, state) {
  const shots = new Map(state.shots.map((shot) => [shot.play, shot]));
  const corrections = new Map(state.corrections.map((correction) => [correction.play, correction]));
  const withdrawn = state.corrections
    .filter(({ change }) => change === "withdrawn")
    .map(({ was }) => was);
  const plays = [...state.timeline, ...withdrawn]
    .filter(passes(filters.list))
    .map((play, index) => ({ play, index }));
  plays.sort(
    (a, b) => b.play.period - a.play.period || b.play.elapsed - a.play.elapsed || b.index - a.index,
  );
  const row = ({ play }) => {
    const { change, was } = corrections.get(play.play) || {};
    const [gone, shot] = [change === "withdrawn", shots.get(play.play)];
    const before =
      change === "changed" && `was ${when(was)} ${describe(was)} ${was.player_name || ""}`;
    const fix = () => begin(page, shot || play);
    return h(
      "tr",
      { key: play.play, class: gone ? "withdrawn" : play.outcome === "goal" && "scored" },
      h("td", when(play)),
      h(
        "td.what",
        h("span.action", describe(play)),
        change && h("mark", change),
        before && h("small", before),
      ),
      h("td.what", play.side && who(state, play)),
      h("td", shot && shot.xg_text),
      h("td", !gone && play.home_win_text),
      h(
        "td",
        play.outcome &&
          !gone &&
          button("Fix", fix, { "aria-label": `Fix the shot at ${when(play)}` }),
      ),
    );
  };
  const head = h(
    "tr",
    h("th", "Clock"),
    h("th.what", "Play"),
    h("th.what", "Player"),
    h("th", "xG"),
    h("th", `${state.home} win`),
    h("th"),
  );
  return card(
    "Plays",
    filterBar(page, state, "list"),
    h(".scroll.plays", h("table", h("thead", head), h("tbody", plays.map(row)))),
  );
}

const told = (state, shot) =>
  `${shot.player_name || state[shot.side]}, ${when(shot)}, ${shot.xg_text} xG, ${OUTCOMES[shot.outcome].toLowerCase()}`;

export function shotMapCard(page, state) {
  return card(
    "Shot map",
    filterBar(page, state, "map"),
    shotMap(state, state.shots.filter(passes(filters.map)), (shot) => told(state, shot)),
    h(
      ".legend",
      named("away", `${state.away} shoots left`),
      shotKey(state),
      named("home", `${state.home} shoots right`),
    ),
  );
}

export function briefCard(state) {
  const shots = new Map(state.shots.map((shot) => [shot.play, shot]));
  const row = (label, spans) => {
    const [best] = spans
      .map((span) => shots.get(span.best_chance))
      .filter(Boolean)
      .sort((a, b) => b.xg - a.xg);
    const onGoal = (side) => spans.reduce((sum, span) => sum + span[`${side}_on_goal`], 0);
    return [label, ...SIDES.map(onGoal), best && named(best.side, told(state, best))];
  };
  const begun = state.xg_by_period.filter((span) => span.period <= state.period);
  return card(
    "Shots on goal and best chances",
    table(
      ["Period", ...SIDES.map((side) => named(side, state[side])), "Best chance"],
      [...begun.map((span) => row(span.name, [span])), row("Game", begun)],
    ),
  );
}
