import { h } from "../common/dom.js";
import { SIDES, say } from "../common/words.js";
import { Graphic } from "./graphic.js";
import { columns, heading, plate, spanOf } from "./parts.js";

const A_COLUMN = 8;

const initialled = (name) => name.replace(/^(\S)[^\s.]+ /u, "$1. ");

function row(goal, narrow) {
  const assists = narrow ? goal.assists.map(initialled) : goal.assists;
  return h(
    ".row",
    { key: goal.play, class: goal.side },
    h(".when.fit", goal.when),
    plate(goal.side, goal.team),
    h(
      ".grow",
      h(".scorer", h(".name.fit", goal.name), goal.strength && h("span.strength", goal.strength)),
      assists.length > 0 && h(".assists.fit", assists.join(", ")),
    ),
    h("b.value", goal.score),
  );
}

function shootout(state) {
  const tally = (side) => {
    const attempts = state.shootout[side];
    return h(
      ".likely",
      { class: side },
      h("b.fit", state[side]),
      h("span", `${attempts.filter(Boolean).length}/${attempts.length}`),
    );
  };
  return h(".foot", h("span.label", say(state, "stage.shootout")), SIDES.map(tally));
}

export default class ScoringSummary extends Graphic {
  get overlay() {
    return "scoring-summary";
  }

  draw(state) {
    const { period } = this.settings;
    const span = spanOf(state, period);
    if (!span) return null;
    const goals = state.scoring.filter((goal) => !period || goal.period === period);
    const rows = goals
      .slice(goals.length > 2 * A_COLUMN ? 1 - 2 * A_COLUMN : 0)
      .map((goal) => row(goal, goals.length > A_COLUMN));
    const count = goals.length - rows.length;
    if (count) rows.unshift(h(".row.none", say(state, "label.earlier_goals", { count })));
    if (!rows.length) rows.push(h(".row.none", say(state, "label.no_goals")));
    return [
      heading(state, "scoring_summary", { span: span.name }),
      columns(rows, A_COLUMN),
      !period && state.period_name === "SO" && shootout(state),
    ];
  }
}
