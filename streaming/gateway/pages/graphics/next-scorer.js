import { h } from "../common/dom.js";
import { say } from "../common/words.js";
import { Graphic } from "./graphic.js";
import { heading, plate } from "./parts.js";

const NAMED = 5;

export default class NextScorer extends Graphic {
  get overlay() {
    return "next-scorer";
  }

  draw(state) {
    const scorers = state.text.scorers.slice(0, NAMED);
    if (!scorers.length) return null;
    const row = ({ player, name, side, chance, chance_text }) =>
      h(
        ".row",
        {
          key: player,
          class: side,
          style: { "--share": `${(100 * chance) / scorers[0].chance}%` },
        },
        plate(side, state[side]),
        h(".grow", h(".name.fit", name), h(".meter")),
        h("b.value", chance_text),
      );
    return [
      heading(state, "next_scorer", { detail: [] }),
      h(".rows", scorers.map(row)),
      h(".foot", h("span.label.fit", say(state, "label.if_a_goal"))),
    ];
  }
}
