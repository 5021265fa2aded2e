// The controls of a replay, while the chosen game is one.

import { h } from "../common/dom.js";
import { button, field, form, select } from "./widgets.js";

const SPEEDS = [0.5, 1, 2, 5, 10, 30, 60];

export function rehearsalBar({ contact }) {
  const position = contact.rehearsals.find((each) => each.game === contact.game);
  if (!position) return null;
  const { game, paused, speed, clock } = position;
  const cue = async (command, body) => {
    await contact.control("POST", ["rehearsals", game, command], body);
    await contact.ask();
  };
  const speeds = [...new Set([...SPEEDS, speed])]
    .sort((a, b) => a - b)
    .map((one) => [one, `${one}×`]);
  return h(
    "section.card.rehearsal",
    form(
      game,
      (fields) => cue("jump", fields),
      h("h2", "Rehearsal"),
      h("b.position", `${clock}${paused ? ", paused" : ""}`),
      button(paused ? "Resume" : "Pause", () => cue(paused ? "resume" : "pause"), {
        key: "run",
        class: "main",
      }),
      select("Speed", speeds, speed, { onpick: (speed) => cue("speed", { speed }) }),
      button("Next goal", () => cue("next-goal")),
      button("Hold at pregame", () => cue("pregame")),
      field("Period", { name: "period", type: "number", min: 1, required: true, value: 2 }),
      field("Time left", {
        name: "time_left",
        pattern: "\\d{1,2}:[0-5]\\d",
        placeholder: "all",
        size: 5,
      }),
      h("button", "Jump"),
    ),
  );
}
