import { h } from "../common/dom.js";
import { canDraw, facts, say } from "../common/words.js";
import { Graphic } from "./graphic.js";
import { heading, plate, swing } from "./parts.js";

export default class KeyPlays extends Graphic {
  get overlay() {
    return "key-plays";
  }

  draw(state) {
    if (!state.key_plays.length) return null;
    const row = (turn) =>
      h(
        ".row",
        { key: turn.play, class: turn.side },
        h(".when.fit", turn.when),
        h(
          ".grow",
          h(".name.fit", turn.name),
          h(".assists.fit", facts(turn.team, turn.what, turn.strength)),
        ),
        plate(turn.result, turn.result === "draw" ? say(state, "label.draw") : state[turn.result]),
        swing(turn),
      );
    return [
      heading(state, "key_plays"),
      h(
        ".rows",
        h(
          ".labels",
          h(".label", say(state, canDraw(state) ? "label.chance" : "title.win_probability")),
        ),
        state.key_plays.map(row),
      ),
    ];
  }
}
