import { h } from "../common/dom.js";
import { teamColors } from "../common/theme.js";
import { Graphic } from "./graphic.js";
import { columns, crest, heading, plate } from "./parts.js";

const A_COLUMN = 8;

/** Before a game, the chances stand where its score will. */
function row(state, game) {
  const toCome = game.status === "pregame";
  const team = (side) => [
    crest(state, game.teams[side]),
    plate(side, game[side]),
    h(
      "b.value.fit",
      { class: toCome && "to-come" },
      String(game[`${side}_${toCome ? "win" : "score"}`]),
    ),
  ];
  return h(
    ".row",
    { key: game.game, style: teamColors(state.theme, game.teams) },
    team("away"),
    h(".stat.fit", game.stage),
    team("home").reverse(),
  );
}

export default class AroundTheLeague extends Graphic {
  get overlay() {
    return "around-the-league";
  }

  get alsoWants() {
    return { others: 1 };
  }

  draw(state) {
    const first = (this.settings.page - 1) * 2 * A_COLUMN;
    const games = state.others.slice(first, first + 2 * A_COLUMN);
    if (!games.length) return null;
    const rows = games.map((game) => row(state, game));
    return [heading(state, "league", { detail: [] }), columns(rows, A_COLUMN)];
  }
}
