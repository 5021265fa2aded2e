import { winChart } from "../common/charts.js";
import { board } from "./board.js";
import { Graphic } from "./graphic.js";

export default class WinChart extends Graphic {
  get overlay() {
    return "win-chart";
  }

  draw(state) {
    const chance = (side) => state.text[`${side}_win`];
    return board("Win probability", state, chance, () => winChart(state, 1200, 460));
  }
}
