import { h } from "../common/dom.js";
import { shotKey, shotMap } from "../common/rink.js";
import { hasXg, shotsNamed } from "../common/words.js";
import { board } from "./board.js";
import { Graphic } from "./graphic.js";

export default class ShotMap extends Graphic {
  get overlay() {
    return "shot-map";
  }

  draw(state) {
    if (!hasXg(state)) return null;
    const { period } = this.settings;
    const span = period ? state.xg_by_period.find((each) => each.period === period) : state;
    if (!span) return null;
    const shots = state.shots.filter((shot) => !period || shot.period === period);
    const total = (side) => [span[`${side}_xg`].toFixed(2), h("small", "xG")];
    const attempts = (side) => {
      const count = shots.filter((shot) => shot.side === side).length;
      return h("span", `${count} ${shotsNamed(state, count).toLowerCase()}`);
    };
    // With a caption, nothing else would say that the figures are of one period.
    const title = [state.caption || "Shot map", period && span.name].filter(Boolean).join("  ·  ");
    return board(title, { ...state, caption: "" }, total, () => [
      shotMap(state, shots),
      h(".legend", attempts("away"), shotKey(state), attempts("home")),
    ]);
  }
}
