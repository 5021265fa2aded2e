// An operator's corrections. They are made to the game as it stands now, whatever the delay.

import { h } from "../common/dom.js";
import { SIDES } from "../common/words.js";
import { OUTCOMES, button, card, field, form, named, rosterOf, select, when } from "./widgets.js";

const UNCONFIRMED =
  "The correction is in Kafka, and no worker has applied it yet. Do not send it again.";
const STATES = {
  standing: "Stands",
  merged: "The feed agrees",
  lapsed: "Its play is gone",
  unclear: "Unclear",
};

let draft = null; // the correction that is being written

const send = ({ contact }, method, game, path, body) =>
  contact.control(method, ["games", game, "overrides", ...path], body, UNCONFIRMED);

/** Opens the form for a shot or goal, or with none for a goal to add. */
export function begin(page, play) {
  const { game, goals, period, time_left } = page.contact.live;
  const seen = goals.map((goal) => goal.play);
  draft = { game, play, seen, period, time_left, side: play ? play.side : "home", id: Date.now() };
  page.draw();
  document.querySelector(".corrections form select").focus();
}

async function submit(page, body) {
  const sent = draft;
  if (sent.sending) return;
  sent.sending = true;
  const status = await send(page, "POST", sent.game, [], { ...body, seen: sent.seen });
  Object.assign(sent, { sending: false, near: sent.near || status === 409 });
  if (status < 300 && draft === sent) draft = null;
  page.draw();
}

function draftForm(page) {
  const { live } = page.contact;
  const { play, side } = draft;
  const save = ({ side, another, ...fields }) => {
    const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== ""));
    const what = play ? { kind: "change", play: play.play } : { kind: "add", side };
    return submit(page, { ...given, ...what, another: Boolean(another) });
  };
  const changeSide = (side) => {
    draft.side = side;
    page.draw();
  };
  const players = [["", play ? "As the feed has it" : "Not known"], ...rosterOf(live, side)];
  const { units } = live.header.rink;
  const spot = (name, label) => field(`${label}, ${units}`, { name, type: "number", step: "any" });
  const cancel = () => {
    draft = null;
    page.draw();
  };
  return form(
    draft.id,
    save,
    h("b.what", play ? `${live[side]}, ${when(play)}` : "A goal that the feed lacks"),
    !play &&
      select(
        "Team",
        SIDES.map((one) => [one, live[one]]),
        side,
        { name: "side", onpick: changeSide },
      ),
    select(play ? "Shooter" : "Scorer", players, (play && play.player) || "", { name: "player" }),
    play
      ? select("Outcome", Object.entries(OUTCOMES), play.outcome, { name: "outcome" })
      : [
          field("Period", {
            name: "period",
            type: "number",
            min: 1,
            required: true,
            value: draft.period,
          }),
          field("Time left", {
            name: "time_left",
            pattern: "\\d{1,2}:[0-5]\\d",
            required: true,
            size: 5,
            value: draft.time_left,
          }),
        ],
    spot("x", "From centre towards the net"),
    spot("y", "To the left"),
    play && field("Type", { name: "detail", size: 8, placeholder: play.shot_type }),
    draft.near && field("It is another goal", { name: "another", type: "checkbox" }),
    h("button.main", play ? "Correct" : "Add the goal"),
    play && button("Strike it", () => submit(page, { kind: "strike", play: play.play })),
    button("Cancel", cancel),
  );
}

function describe(state, { kind, goal, side, period, clock, player, outcome, x, detail }) {
  const span = state.xg_by_period.find((each) => each.period === period);
  const left = span && span.seconds - clock;
  const at = span
    ? `${span.name} ${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`
    : "SO";
  const name =
    player && (state.header.roster.find((each) => each.id === player) || { name: player }).name;
  const what = [name, OUTCOMES[outcome], x !== undefined && "its place", detail]
    .filter(Boolean)
    .join(", ");
  const play = `${state[side]}'s ${goal || kind === "add" ? "goal" : "shot"}, ${at}`;
  return `${{ add: "Added", change: "Changed", strike: "Struck" }[kind]} ${play}${what && `: ${what}`}`;
}

/** For the warnings: the open questions of a game. */
export function questions(page, state) {
  return state.overrides
    .filter((ruling) => ruling.question)
    .map(({ override, question }) => {
      const reply = (word) => () =>
        send(page, "POST", state.game, [override.id, word.toLowerCase()]);
      const answers = ["Yes", "No"].map((word) => button(word, reply(word)));
      return h("p", { key: `${override.id} ${question}` }, `Off air: ${question}`, answers);
    });
}

export function correctionsCard(page) {
  const { live } = page.contact;
  if (!live) return null;
  const goal = (play) =>
    h(
      "li",
      { key: play.play },
      h("span", `${when(play)}  `, named(play.side, play.player_name || live[play.side])),
      button("Correct", () => begin(page, play), {
        "aria-label": `Correct the goal at ${when(play)}`,
      }),
    );
  const made = ({ override, state }) =>
    h(
      "li",
      { key: override.id },
      h("span", describe(live, override), " ", h("mark", STATES[state])),
      button("Undo", () => send(page, "DELETE", live.game, [override.id])),
    );
  return card(
    "Corrections",
    h(
      ".corrections",
      h(
        ".controls",
        button("Add a goal", () => begin(page, null)),
        h("span.muted", "Goals as they stand now. Shots are corrected in the list of plays."),
      ),
      draft && draft.game === live.game && draftForm(page),
      h("ul.made", live.overrides.map(made)),
      h("ul.goals", live.goals.map(goal)),
    ),
  );
}
