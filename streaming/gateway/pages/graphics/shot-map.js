import { h } from "../common/dom.js";
import { shotKey, shotMap } from "../common/rink.js";
import { figure, hasXg, periodName, say, shotsNamed } from "../common/words.js";
import { Graphic } from "./graphic.js";
import { heading, teams } from "./parts.js";

export default class ShotMap extends Graphic {
  get overlay() {
    return "shot-map";
  }

  draw(state) {
    const { period } = this.settings;
    const span = period ? state.xg_by_period.find((each) => each.period === period) : state;
    if (!state.complete || !hasXg(state) || !span) return null;
    const shots = state.shots.filter((shot) => !period || shot.period === period);
    const total = (side) => [figure(state, span[`${side}_xg`]), h("small", say(state, "label.xg"))];
    const attempts = (side) => {
      const count = shots.filter((shot) => shot.side === side).length;
      return h("span.fit", `${count} ${shotsNamed(state, count).toLowerCase()}`);
    };
    return [
      heading(state, "shot_map", { span: period > 0 && periodName(state, span.name) }),
      teams(state, total),
      h(
        ".drawing",
        shotMap(state, shots),
        h(".legend", attempts("away"), shotKey(state), attempts("home")),
      ),
    ];
  }
}
