// The small parts that the page is made of.

import { h } from "../common/dom.js";

export const OUTCOMES = { goal: "Goal", saved: "Saved", missed: "Missed" };

export function card(title, ...parts) {
  return h("section.card", { key: title }, h("h2", title), parts);
}

export function table(columns, rows) {
  const cells = (tag, row) => row.map((cell) => h(tag, cell));
  const body = rows.map((row) => h("tr", cells("td", row)));
  return h(".wide", h("table", h("thead", h("tr", cells("th", columns))), h("tbody", body)));
}

export const named = (side, name) => h("span.named", { class: side }, name);

/** A double click counts once: by its second half, Hold has become Release. */
export function button(label, act, more = {}) {
  const onclick = (event) => {
    if (event.detail < 2) act(event);
  };
  return h("button", { type: "button", onclick, ...more }, label);
}

/** `options` are pairs of a value and its text. */
export function select(label, options, chosen, more) {
  const option = ([value, text]) =>
    h("option", { key: value, value, selected: String(value) === String(chosen) }, text);
  const { onpick, ...attributes } = more;
  const onchange = onpick && (({ target }) => onpick(target.value));
  const field = h("select", { ...attributes, onchange }, options.map(option));
  return h("label", { key: label }, label, field);
}

export const field = (label, attributes) =>
  h("label", { key: label }, label, h("input", attributes));

/** `submit` gets the fields by name. */
export function form(key, submit, ...parts) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h("form.controls", { key, onsubmit }, parts);
}

export function copyable(url, label, disabled) {
  const copy = ({ target }) => {
    // The clipboard API is missing on plain HTTP, which is how a studio's network serves this page.
    target.previousSibling.select();
    target.dataset.said = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    setTimeout(() => delete target.dataset.said, 1500);
  };
  return h(
    ".url",
    { key: label },
    h("input", { readonly: true, value: url, "aria-label": label }),
    button("Copy", copy, { disabled }),
  );
}

export const when = (play) => `${play.period_name} ${play.time_left}`;

export const rosterOf = (state, side) =>
  state.header.roster
    .filter((player) => !side || player.side === side)
    .map(({ id, name, number, side }) => [id, [state[side], number, name].join(" ")]);
