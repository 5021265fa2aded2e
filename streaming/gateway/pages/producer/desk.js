// The chosen channel: preview beside programme, and a button and a key for each graphic.

import { h } from "../common/dom.js";
import { address } from "../common/feed.js";
import { openStage } from "../output/stage.js";
import { pickers } from "./graphics.js";
import { button, field } from "./widgets.js";

const CHANNELS_OWN = ["home_color", "away_color", "theme"];
const UNKEPT = "Kafka is out of reach, so this holds on this gateway alone until it is back.";

const monitor = document.createElement("div");
let previewed = "win-probability";
let showPreview = () => {};

export async function openPreview() {
  // Style sheets load only within the document.
  showPreview = await openStage(document.head.appendChild(monitor));
}

export function drawPreview(page) {
  const { contact } = page;
  const frame = document.querySelector(".preview[data-own]");
  if (frame && monitor.parentNode !== frame) frame.appendChild(monitor);
  const state = frame && !contact.lost ? contact.channelState : null;
  showPreview(contact.own, state, { [previewed]: takenWith(page, previewed) });
}

/** What was picked of one game is no good for another. */
function takenWith({ catalogue, choices, contact }, graphic) {
  const elsewhere = !contact.channel || contact.channel.showing !== contact.game;
  const left = [...CHANNELS_OWN, ...(elsewhere ? catalogue.of_one_game : [])];
  return Object.fromEntries(
    Object.entries(choices.ownOf(graphic)).filter(([key]) => !left.includes(key)),
  );
}

export function send({ contact }, path, body) {
  return contact.control("POST", ["channels", contact.channelName, ...path], body, UNKEPT);
}

const take = (page, graphic) => send(page, ["take", graphic], takenWith(page, graphic));
const isOn = ({ contact }, graphic) => contact.channel.on_air.includes(graphic);
const toggle = (page, graphic) =>
  isOn(page, graphic) ? send(page, ["out", graphic]) : take(page, graphic);

function preview(page, graphic) {
  previewed = graphic;
  page.draw();
}

/** Only `hold` has a key: a number comes back by a click. */
export function onKey(page, event) {
  if (!event.code) return; // as when a browser fills a field in
  const typing = event.target.matches("input:not([readonly]), select");
  if (!page.contact.channel || event.repeat || event.ctrlKey || event.metaKey || event.altKey)
    return;
  // A digit goes by its key, since Shift changes what it types.
  const [, pressed = event.key.toUpperCase()] = event.code.match(/^Digit(\d)$/) || [];
  const [graphic] =
    Object.entries(page.catalogue.overlays).find(([, { key }]) => key === pressed) || [];
  if (event.key === "Escape") send(page, ["clear"]);
  else if (typing) return;
  else if (graphic) (event.shiftKey ? preview : toggle)(page, graphic);
  else if (event.key.toLowerCase() === "t") take(page, previewed);
  else if (event.key.toLowerCase() === "h") send(page, ["hold"]);
}

/** What stays in view, wherever the page is scrolled to. */
export function strip(page) {
  const { channel } = page.contact;
  if (!channel) return null;
  const titles = channel.on_air.map((name) => page.catalogue.overlays[name].title);
  return h(
    ".strip",
    { class: channel.held ? "held" : titles.length && "lit" },
    h("b.tally", channel.held ? "Held" : "On air"),
    h("span.showing", `${channel.name}: ${titles.join(", ") || "nothing"}`),
    channel.held
      ? button("Release", () => send(page, ["release"]), { key: "release", class: "hold" })
      : button(["Hold ", h("kbd", "H")], () => send(page, ["hold"]), {
          key: "hold",
          class: "hold",
        }),
    button(["Clear all ", h("kbd", "Esc")], () => send(page, ["clear"]), { class: "clear" }),
  );
}

function tile(page, [name, { title, key }]) {
  const on = isOn(page, name);
  return h(
    ".tile",
    { key: name },
    button(
      [h("kbd", key), h("b", title), h("span", on ? "On air: take out" : "Take")],
      () => toggle(page, name),
      {
        class: "take",
        "aria-pressed": String(on),
      },
    ),
    button("Preview", () => preview(page, name), {
      class: "cue",
      "aria-pressed": String(name === previewed),
      "aria-label": `Preview ${title}`,
    }),
  );
}

export function monitors(page) {
  const { contact, choices, catalogue } = page;
  const { channel } = contact;
  const url = String(address(contact.shared, ["channels", channel.name, "output"]));
  const state = channel.showing === contact.game ? contact.channelState : null;
  const caption = ({ target }) => choices.pick(previewed, "caption", target.value);
  return h(
    "section.card.desk",
    h(
      ".monitors",
      h(".monitor", h("h2", "Preview"), h(".preview", { "data-own": true })),
      h(
        ".monitor.programme",
        h("h2", "Programme", channel.delay > 0 && h("span.muted", `  ${channel.delay} s behind`)),
        h(".preview", h("iframe", { key: url, src: url, title: "Programme", tabindex: -1 })),
      ),
    ),
    h(
      ".tiles",
      Object.entries(catalogue.overlays).map((entry) => tile(page, entry)),
    ),
    h(
      ".controls",
      { key: previewed },
      pickers(page, previewed, state),
      field("Caption", {
        value: choices.read(previewed).settings.caption,
        maxlength: 200,
        oninput: caption,
      }),
      button(["Take the preview ", h("kbd", "T")], () => take(page, previewed), { class: "main" }),
    ),
  );
}
