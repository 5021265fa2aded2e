import { h } from "../common/dom.js";
import { shotMap } from "../common/rink.js";
import { OUTCOMES, hasXg, listsMisses, shotsNamed } from "../common/words.js";
import { board } from "./board.js";
import { Graphic } from "./graphic.js";

export default class ShotMap extends Graphic {
  get overlay() {
    return "shot-map";
  }

  draw(state) {
    if (!hasXg(state)) return null;
    const total = (side) => [state[`${side}_xg`].toFixed(2), h("small", "xG")];
    const attempts = (side) => {
      const count = state.shots.filter((shot) => shot.side === side).length;
      return h("span", `${count} ${shotsNamed(state, count).toLowerCase()}`);
    };
    const key = Object.entries(OUTCOMES)
      .filter(([outcome]) => outcome !== "missed" || listsMisses(state))
      .map(([outcome, label]) => [h("i", { class: outcome }), label]);
    return board("Shot map", state, total, () => [
      shotMap(state),
      h(
        ".legend",
        attempts("away"),
        h("span.key", key, h("em", "Larger is likelier to score")),
        attempts("home"),
      ),
    ]);
  }
}
