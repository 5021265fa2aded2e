// Making a channel, its settings, and its URLs.

import { h } from "../common/dom.js";
import { address } from "../common/feed.js";
import { SIDES } from "../common/words.js";
import { card, copyable, field, form, select } from "./widgets.js";

const GOAL_RULE = { on: "goal", take: "goal-card", seconds: 8 };

async function put({ contact, choices }, name, settings) {
  if ((await contact.control("PUT", ["channels", name], settings)) === 200) {
    choices.go({ channel: name });
    await contact.ask();
  }
}

function settingsForm(page) {
  const { contact, catalogue } = page;
  const { channel, live } = contact;
  const following = channel.team ? `team:${channel.team}` : `game:${channel.game || ""}`;
  const options = new Map([[following, channel.team || channel.game || "Nothing"]]);
  for (const game of contact.games || []) {
    options.set(`game:${game.game}`, `${game.away} at ${game.home} (${game.game})`);
    for (const side of SIDES) options.set(`team:${game[side]}`, `Every game of ${game[side]}`);
  }
  const aired = live && channel.showing === live.game && contact.channelState;
  const teams = live ? SIDES.map((side) => [live[side], side]) : [];
  const colorOf = ([team, side]) => channel.colors[team] || (aired || live).teams[side].colors[0];
  const isGoalRule = (rule) => rule.on === "goal" && /^(goal|shot)-card$/.test(rule.take);
  const save = (fields) => {
    const [, kind, id] = fields.follows.match(/^(\w+):(.*)$/);
    const changed = teams.filter((one) => fields[one[1]] !== colorOf(one).toLowerCase());
    const others = channel.rules.filter((rule) => !isGoalRule(rule));
    return put(page, channel.name, {
      [kind]: id || null,
      league: fields.league || null,
      delay: Number(fields.delay),
      theme: fields.theme,
      colors: {
        ...channel.colors,
        ...Object.fromEntries(changed.map(([team, side]) => [team, fields[side]])),
      },
      rules: fields.goals ? [...others, channel.rules.find(isGoalRule) || GOAL_RULE] : others,
    });
  };
  return form(
    channel.name,
    save,
    select("Follows", [...options], following, { name: "follows" }),
    field("League", { name: "league", value: channel.league || "", placeholder: "any", size: 5 }),
    field("Channel delay, s", {
      name: "delay",
      type: "number",
      min: 0,
      max: catalogue.settings.delay.maximum,
      step: "any",
      required: true,
      value: channel.delay,
    }),
    select(
      "Theme",
      [...new Set([...contact.themes, channel.theme])].map((one) => [one, one]),
      channel.theme,
      { name: "theme" },
    ),
    teams.map((one) =>
      field(`${one[0]} on this channel`, { name: one[1], type: "color", value: colorOf(one) }),
    ),
    field("A card for each goal", {
      name: "goals",
      type: "checkbox",
      checked: channel.rules.some(isGoalRule),
    }),
    h("button.main", "Save"),
  );
}

export function channelCard(page) {
  const { contact, choices } = page;
  const { channel, channels, game } = contact;
  const make = ({ name }) =>
    channels.some((one) => one.name === name)
      ? choices.go({ channel: name })
      : put(page, name, { game, delay: choices.delay || 0 });
  const url = (last) => String(address(contact.shared, ["channels", channel.name, last]));
  const names = channels.map(({ name }) => [name, name]);
  return card(
    "Channel",
    !channel &&
      h(
        "p.muted",
        "A channel is one URL that goes into OBS, vMix or CasparCG once. Graphics are taken on and off it from here.",
      ),
    form(
      "new",
      make,
      names.length > 0 &&
        select("Channel", names, contact.channelName, {
          onpick: (name) => choices.go({ channel: name }),
        }),
      field("New channel", {
        name: "name",
        required: true,
        pattern: "[A-Za-z0-9][A-Za-z0-9_\\-]*",
        placeholder: "main",
        size: 10,
      }),
      h("button", "Make"),
    ),
    channel && [
      settingsForm(page),
      h("p.muted", "The page for OBS, vMix or CasparCG, and the row for your own titles"),
      copyable(url("output"), "Channel URL"),
      copyable(url("row.json"), "Channel row URL"),
    ],
  );
}
