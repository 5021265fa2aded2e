// Talking points for the commentator. On a channel they are in its language, and keep to its delay.

import { h } from "../common/dom.js";
import { send } from "./desk.js";
import { button, named } from "./widgets.js";

const GRAPHIC = "talking-point";
const LISTED = 6;

export function pointsCard(page) {
  const { channel, channelState, game, lost } = page.contact;
  const aired = channel && channel.showing === game && channelState;
  const state = aired || page.contact.state;
  if (!state) return null;
  const taken = aired && (channel.taken_with[GRAPHIC] || {}).point;
  const trusted = !state.stale && !lost;
  const points = state.talking_points.filter(
    ({ id }, n) => trusted && (n < LISTED || id === taken),
  );
  const control = (point) =>
    point === taken
      ? button("Take out", () => send(page, ["out", GRAPHIC]), { "aria-pressed": "true" })
      : button("Take", () => send(page, ["take", GRAPHIC], { point }), { "aria-pressed": "false" });
  const line = ({ id, side, text }) =>
    h("li", { key: id, lang: state.theme.language }, named(side, text), aired && control(id));
  const none = trusted ? "Nothing stands out yet." : "None while the game is off air.";
  return h(
    "section.card.across.points",
    h("h2", "Talking points"),
    points.length ? h("ul", points.map(line)) : h("p.muted", none),
  );
}
