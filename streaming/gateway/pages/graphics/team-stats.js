import { h } from "../common/dom.js";
import { Graphic } from "./graphic.js";
import { heading, spanOf, teams } from "./parts.js";

function row(stat) {
  const most = Math.max(stat.home, stat.away) || 1;
  const meter = (side) =>
    h(
      ".track",
      { class: side },
      h(".meter", { style: { "--share": `${(100 * stat[side]) / most}%` } }),
    );
  const value = (side) => h("b.value.fit", { class: side }, stat[`${side}_text`]);
  return h(
    ".row",
    { key: stat.stat, class: stat.stat },
    value("away"),
    meter("away"),
    h(".stat.fit", stat.label),
    meter("home"),
    value("home"),
  );
}

export default class TeamStats extends Graphic {
  get overlay() {
    return "team-stats";
  }

  draw(state) {
    const span = spanOf(state, this.settings.period);
    if (!span) return null;
    return [
      heading(state, "team_stats", { span: span.name }),
      teams(state, (side) => state[side]),
      h(".rows", span.stats.map(row)),
    ];
  }
}
