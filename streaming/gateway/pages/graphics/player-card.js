import { h } from "../common/dom.js";
import { address } from "../common/feed.js";
import { facts, figure, hasXg, say, shotsNamed } from "../common/words.js";
import { Graphic } from "./graphic.js";
import { crest, heading, plate, stat } from "./parts.js";

const RETRY_MS = 2000;

function figures(state, id, position) {
  const goalie = state.goalies.find((each) => each.player === id);
  if (goalie || position === "G") {
    const { saves = 0, xg_against = 0, saved_above_expected_text = "0.00" } = goalie || {};
    return [
      stat(String(saves), say(state, "label.saves", { count: saves })),
      stat(figure(state, xg_against), say(state, "label.xg_against")),
      stat(figure(state, saved_above_expected_text), say(state, "label.above_expected")),
    ];
  }
  const {
    goals = 0,
    shots = 0,
    xg = 0,
  } = state.xg_by_player.find((each) => each.player === id) || {};
  return [
    stat(String(goals), say(state, "label.goals", { count: goals })),
    stat(String(shots), shotsNamed(state, shots)),
    stat(figure(state, xg), say(state, "label.expected_goals")),
  ];
}

const positionOf = (state, { position }) => position && say(state, `position.${position}`);

function likeness(state, { player, shares_text }, index) {
  // No team is shown: the profile's is from the last game in training, and players get traded.
  return h(
    ".like",
    h("span.rank", index + 1),
    h(".peer", h("b.fit", player.name), shares_text && h(".shared", shares_text)),
    h("span.label", positionOf(state, player)),
  );
}

export default class PlayerCard extends Graphic {
  get overlay() {
    return "player-card";
  }

  /** Those he plays like: none if the model has no profile of him, and null until that is known. */
  similarTo(id, { game, header, theme }) {
    const url = String(
      address({ ...this.connection, theme: theme.name }, ["players", id], { game }),
    );
    // A new header can put the game in another league.
    const key = JSON.stringify([url, header.league, header.home, header.away]);
    if (!this.profile || this.profile.key !== key) {
      const profile = { key, similar: null };
      this.profile = profile;
      fetch(url)
        .then((response) => (response.status === 404 ? { similar: [] } : response.json()))
        .then(({ similar }) => (profile.similar = similar.slice()))
        .then(() => this.refresh())
        .catch(() => setTimeout(() => (profile.key = null), RETRY_MS));
    }
    return this.profile.similar;
  }

  draw(state) {
    const id = this.settings.player || (state.xg_by_player[0] || {}).player;
    const player =
      state.header.roster.find((each) => each.id === id) ||
      state.xg_by_player.find((each) => each.player === id && each.name);
    const similar = state.complete && player && this.similarTo(id, state);
    if (!similar) return null;
    const team = state.header[player.side].name;
    const numbered = typeof player.number === "number";
    return [
      heading(state, "player", { detail: [] }),
      h(
        ".identity",
        { key: id, class: player.side },
        plate(player.side, numbered ? String(player.number) : state[player.side]),
        h(
          ".who",
          h(".name.fit", player.name),
          h(".facts.fit", facts(positionOf(state, player), team)),
        ),
        crest(state, state.teams[player.side]),
      ),
      state.status !== "pregame" &&
        hasXg(state) &&
        h(".figures", figures(state, id, player.position)),
      similar.length > 0 &&
        h(
          ".likes",
          { key: id, class: player.side },
          h(".label", say(state, "label.plays_like")),
          similar.map((one, index) => likeness(state, one, index)),
        ),
    ];
  }
}
