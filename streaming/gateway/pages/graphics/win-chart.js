import { winChart } from "../common/charts.js";
import { h } from "../common/dom.js";
import { canDraw, say } from "../common/words.js";
import { Graphic } from "./graphic.js";
import { heading, stat, teams } from "./parts.js";

export default class WinChart extends Graphic {
  get overlay() {
    return "win-chart";
  }

  draw(state) {
    if (!state.complete) return null;
    const draw = canDraw(state) && stat(state.text.draw, say(state, "label.draw"));
    return [
      heading(state, "win_probability"),
      teams(state, (side) => state.text[`${side}_win`], draw),
      h(".drawing", winChart(state, 1200, 460)),
    ];
  }
}
