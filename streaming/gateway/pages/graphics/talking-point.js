import { h } from "../common/dom.js";
import { Graphic } from "./graphic.js";
import { crest, heading, plate } from "./parts.js";

export default class TalkingPoint extends Graphic {
  get overlay() {
    return "talking-point";
  }

  draw(state) {
    const wanted = this.settings.point;
    const point = state.talking_points.find(({ id }) => !wanted || id === wanted);
    if (!point) return null;
    return [
      heading(state, "point"),
      h(
        ".duel",
        { key: point.id },
        plate(point.side, state[point.side]),
        crest(state, state.teams[point.side]),
        h(".sentence.fit", point.text),
      ),
    ];
  }
}
