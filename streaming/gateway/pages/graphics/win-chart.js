import { winChart } from "../common/charts.js";
import { h } from "../common/dom.js";
import { canDraw } from "../common/words.js";
import { board } from "./board.js";
import { Graphic } from "./graphic.js";

export default class WinChart extends Graphic {
  get overlay() {
    return "win-chart";
  }

  draw(state) {
    const chance = (side) => state.text[`${side}_win`];
    const draw = canDraw(state) && h(".figure", h("b", state.text.draw), h("span.label", "Draw"));
    return board("Win probability", state, chance, () => winChart(state, 1200, 460), draw);
  }
}
