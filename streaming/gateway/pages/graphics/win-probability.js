import { h } from "../common/dom.js";
import { Graphic } from "./graphic.js";
import { chances, crest, heading, likeliest, plate } from "./parts.js";

export default class WinProbability extends Graphic {
  get overlay() {
    return "win-probability";
  }

  draw(state) {
    const team = (side) => [plate(side, state[side]), crest(state, state.teams[side])];
    return [
      heading(state, "win_probability"),
      h(".duel", team("away"), chances(state), team("home").reverse()),
      state.status !== "final" && likeliest(state),
    ];
  }
}
