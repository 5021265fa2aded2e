import { h } from "../common/dom.js";
import { canDraw, winChance } from "../common/words.js";
import { Graphic, heading } from "./graphic.js";

function likely(state, { home, away }, chance) {
  const side = home === away ? "draw" : home > away ? "home" : "away";
  const score = `${Math.max(home, away)}–${Math.min(home, away)}`;
  return h(
    ".likely",
    { class: side },
    h("b.fit", `${side === "draw" ? "Draw" : state[side]} ${score}`),
    h("span", chance),
  );
}

export default class WinProbability extends Graphic {
  get overlay() {
    return "win-probability";
  }

  draw(state) {
    const team = (side) => h(".plate", { class: side }, h("span.fit", state[side]));
    const chance = (side) => h(".chance", { class: side }, state.text[`${side}_win`]);
    const share = (result, chance) => h(`.${result}`, { style: { "--share": `${chance * 100}%` } });
    return [
      heading("Win probability", state),
      h(
        ".duel",
        team("away"),
        chance("away"),
        h(
          ".shares",
          h(
            ".bar",
            share("away", winChance(state, "away")),
            canDraw(state) && share("draw", state.draw),
            h(".home"),
          ),
          canDraw(state) && h(".label", "Draw ", h("b", state.text.draw)),
        ),
        chance("home"),
        team("home"),
      ),
      state.status !== "final" &&
        h(
          ".foot",
          h("span.label", "Likeliest finals"),
          state.scores.map((score, n) => likely(state, score, state.text.scores[n])),
        ),
    ];
  }
}
