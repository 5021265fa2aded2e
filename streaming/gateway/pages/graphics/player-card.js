import { h } from "../common/dom.js";
import { address } from "../common/feed.js";
import { POSITIONS, hasXg, plural } from "../common/words.js";
import { Graphic, heading } from "./graphic.js";

const RETRY_MS = 2000;

function figures(state, id, position) {
  const goalie = state.goalies.find((each) => each.player === id);
  if (goalie || position === "G") {
    const { saves = 0, xg_against = 0, saved_above_expected_text = "0.00" } = goalie || {};
    return {
      [plural(saves, "Save")]: saves,
      "xG against": xg_against.toFixed(2),
      "Above expected": saved_above_expected_text,
    };
  }
  const {
    goals = 0,
    shots = 0,
    xg = 0,
  } = state.xg_by_player.find((each) => each.player === id) || {};
  return {
    [plural(goals, "Goal")]: goals,
    [plural(shots, "Unblocked attempt")]: shots,
    "Expected goals": xg.toFixed(2),
  };
}

function likeness({ player }, index) {
  // No team is shown: the profile's is from the last game in training, and players get traded.
  return h(
    ".like",
    h("span.rank", index + 1),
    h("b.fit", player.name),
    h("span.label", POSITIONS[player.position]),
  );
}

export default class PlayerCard extends Graphic {
  get overlay() {
    return "player-card";
  }

  /** Those he plays like: none if the model has no profile of him, and null until that is known. */
  similarTo(id) {
    const url = String(address(this.connection, ["players", id]));
    if (!this.profile || this.profile.url !== url) {
      const profile = (this.profile = { url, similar: null });
      fetch(url)
        .then((response) => (response.status === 404 ? { similar: [] } : response.json()))
        .then(({ similar }) => (profile.similar = similar.slice()))
        .then(() => this.refresh())
        .catch(() => setTimeout(() => (profile.url = null), RETRY_MS));
    }
    return this.profile.similar;
  }

  draw(state) {
    const id = this.settings.player || (state.xg_by_player[0] || {}).player;
    const player =
      state.header.roster.find((each) => each.id === id) ||
      state.xg_by_player.find((each) => each.player === id && each.name);
    const similar = state.complete && player && this.similarTo(id);
    if (!similar) return null;
    const team = state.header[player.side].name;
    const numbered = typeof player.number === "number";
    const tonight = Object.entries(figures(state, id, player.position));
    return [
      heading("Player profile", state, []),
      h(
        ".identity",
        { key: id, class: player.side },
        h(".plate", h("span.fit", numbered ? String(player.number) : state[player.side])),
        h(
          ".who",
          h(".name.fit", player.name),
          h(".facts.fit", [POSITIONS[player.position], team].filter(Boolean).join("  ·  ")),
        ),
      ),
      state.status !== "pregame" &&
        hasXg(state) &&
        h(
          ".figures",
          tonight.map(([label, value]) => h(".figure", h("b", value), h("span.label", label))),
        ),
      similar.length > 0 &&
        h(
          ".likes",
          { key: id, class: player.side },
          h(".label", "Plays like"),
          similar.map(likeness),
        ),
    ];
  }
}
