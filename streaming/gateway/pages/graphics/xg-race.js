import { xgRace } from "../common/charts.js";
import { h } from "../common/dom.js";
import { figure, hasXg } from "../common/words.js";
import { Graphic } from "./graphic.js";
import { heading, teams } from "./parts.js";

export default class XgRace extends Graphic {
  get overlay() {
    return "xg-race";
  }

  draw(state) {
    if (!state.complete || !hasXg(state)) return null;
    return [
      heading(state, "xg"),
      teams(state, (side) => figure(state, state[`${side}_xg`])),
      h(".drawing", xgRace(state, 1200, 460)),
    ];
  }
}
