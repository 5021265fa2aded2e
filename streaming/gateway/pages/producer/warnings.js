// What is wrong, as it is now and whatever the delay. It lies over the page, so that nothing moves.

import { h } from "../common/dom.js";
import { NO_CONTACT } from "./contact.js";
import { questions } from "./corrections.js";
import { button, field, form } from "./widgets.js";

const TROUBLES = {
  feed: "its feed or worker is silent or behind",
  broker: "Kafka is out of reach",
};

const line = (key, ...parts) => h("p", { key }, parts);

export function tokenForm(contact, label) {
  const token = field(label, { name: "token", type: "password", required: true });
  return form(label, ({ token }) => contact.tryToken(token.trim()), token, h("button", "Use it"));
}

function ofGame(page, state) {
  const asked = questions(page, state);
  const cause = !asked.length && state.stale && (state.doubt || TROUBLES[state.stale_reason]);
  return [asked, cause && line(state.game, `Off air: ${cause}`)];
}

function ofTheFeed(page) {
  const { live, channel, games } = page.contact;
  const aired = channel && !(live && channel.showing === live.game) && channel;
  const listed = aired && (games || []).find((game) => game.game === aired.showing);
  const asked = listed ? questions(page, listed) : [];
  return [
    live && ofGame(page, live),
    asked,
    aired &&
      aired.trouble &&
      !asked.length &&
      line("channel", `Channel ${aired.name} is off air: ${aired.trouble}`),
  ];
}

export function warnings(page) {
  const { contact, choices } = page;
  const { trouble } = contact;
  const cutOff = trouble ? trouble.status !== 401 && trouble.message : contact.lost && NO_CONTACT;
  const using =
    choices.delay === null ? "" : ` The page and its URLs still have ${choices.delay} s.`;
  const dismiss = () => {
    contact.refusal = null;
    page.draw();
  };
  return h(
    "",
    cutOff ? line("contact", cutOff) : ofTheFeed(page),
    choices.badDelay &&
      line(
        "delay",
        `A delay is 0 to 900 seconds, so “${choices.get("delay")}” is refused.${using}`,
      ),
    choices.faults.map(([key, cause]) =>
      line(
        key,
        `In this page's address, ${cause}.`,
        button("Use the default", () => choices.set({ [key]: "" })),
      ),
    ),
    contact.refusal && line("refusal", contact.refusal, button("Dismiss", dismiss)),
  ).children;
}
