import { h } from "../common/dom.js";
import { say } from "../common/words.js";
import { Graphic } from "./graphic.js";
import { heading, plate } from "./parts.js";

const MOST = 6;
const COLUMNS = {
  shots: "shots_against",
  saves: "saves",
  save_share: "save_share",
  xg_against: "xg_against",
  above_expected: "above_expected",
};

export default class Goalies extends Graphic {
  get overlay() {
    return "goalies";
  }

  draw(state) {
    const lines = state.goalie_lines;
    if (!lines.length || lines.length > MOST) return null;
    const cells = (kind, text) =>
      Object.keys(COLUMNS).map((key) => h(`.cell.fit${kind}`, { class: key }, text(key)));
    const row = (line) =>
      h(
        ".row",
        { key: line.player, class: line.side },
        plate(line.side, state[line.side]),
        h(".grow", h(".name.fit", line.name)),
        cells(".value", (key) => String(line[key])),
      );
    const labels = cells(".label", (key) => say(state, `label.${COLUMNS[key]}`, { count: 2 }));
    return [heading(state, "goalies"), h(".rows", h(".labels", labels), lines.map(row))];
  }
}
