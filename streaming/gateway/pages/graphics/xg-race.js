import { xgRace } from "../common/charts.js";
import { hasXg } from "../common/words.js";
import { board } from "./board.js";
import { Graphic } from "./graphic.js";

export default class XgRace extends Graphic {
  get overlay() {
    return "xg-race";
  }

  draw(state) {
    if (!hasXg(state)) return null;
    const total = (side) => state[`${side}_xg`].toFixed(2);
    return board("Expected goals", state, total, () => xgRace(state, 1200, 460));
  }
}
