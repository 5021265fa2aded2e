import { h } from "../common/dom.js";
import { say } from "../common/words.js";
import { swing } from "./parts.js";
import ShotCard from "./shot-card.js";

export default class GoalCard extends ShotCard {
  get overlay() {
    return "goal-card";
  }

  worthy(shot) {
    return shot.outcome === "goal";
  }

  extras(state, shot) {
    const goal = state.scoring.find((each) => each.play === shot.play);
    if (!goal) return {};
    const { assists } = goal;
    const helped = { count: assists.length, names: assists.join(", ") };
    return {
      title: "goal",
      line: assists.length > 0 && h(".assists.fit", say(state, "label.assists", helped)),
      figures: h(
        ".figure.effect",
        swing(goal),
        h(
          ".label.fit",
          say(state, goal.result === "draw" ? "label.draw" : "label.win_chance", goal),
        ),
      ),
    };
  }
}
