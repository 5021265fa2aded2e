import { h } from "../common/dom.js";
import { SIDES, last, say } from "../common/words.js";
import { Graphic } from "./graphic.js";
import { chances, crest, heading, likeliest, plate } from "./parts.js";

/** No feed says who starts. Until the operator does, or one has faced a shot, all are named. */
function goalies(state, side, starter) {
  const dressed = state.header.roster.filter((one) => one.side === side && one.position === "G");
  const inNet = last(state.goalies.filter((one) => one.side === side));
  const known = dressed.filter(({ id }) => id === (inNet ? inNet.player : starter));
  const named = (known.length ? known : dressed).slice(0, 3);
  const label = known.length && !inNet ? "label.starter" : "label.goalies";
  const goalie = ({ name, number }) =>
    h(".goalie.fit", typeof number === "number" && h("span.number", String(number)), name);
  return h(
    ".net-side",
    { class: side },
    named.length > 0 && h(".label", say(state, label, { count: named.length })),
    named.map(goalie),
  );
}

export default class Matchup extends Graphic {
  get overlay() {
    return "matchup";
  }

  draw(state) {
    if (state.status === "final") return null;
    const team = (side) =>
      h(
        ".contender",
        { class: side },
        h(".badge", crest(state, state.teams[side]), plate(side, state[side])),
        h(".name.fit", state.header[side].name),
      );
    const detail =
      state.status === "pregame" ? [state.header.venue || state.text.stage] : undefined;
    return [
      heading(state, "matchup", { detail }),
      h(".halves", SIDES.map(team)),
      h(".forecast", h(".label", say(state, "title.win_probability")), h(".duel", chances(state))),
      likeliest(state),
      state.header.roster.some((one) => one.position === "G") &&
        h(
          ".halves.nets",
          SIDES.map((side) => goalies(state, side, this.settings[`${side}_goalie`])),
        ),
    ];
  }
}
