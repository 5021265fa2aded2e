// Every overlay's preview and URL, and the URLs of the data.

import { h } from "../common/dom.js";
import { address } from "../common/feed.js";
import { SIDES } from "../common/words.js";
import { OUTCOMES, card, copyable, field, rosterOf, select, when } from "./widgets.js";

const HOLDS = [0, 5, 8, 12];

/** The fields for a graphic's settings. Those about the game need its state. */
export function pickers({ catalogue, choices }, name, state) {
  const { settings } = choices.read(name);
  const picker = (label, key, options) =>
    key in settings &&
    select(label, options, settings[key], { onpick: (value) => choices.pick(name, key, value) });
  const holds = [...new Set([...HOLDS, settings.hold])].map((hold) => [
    hold,
    hold ? `${hold} s for each new one` : "Always",
  ]);
  const shot = (play) => [
    play.play,
    `${when(play)}  ${OUTCOMES[play.outcome]}  ${play.player_name || state[play.side]}`,
  ];
  const others = state && state.shots.filter((each) => each.outcome !== "goal");
  return [
    picker(
      "Position",
      "position",
      catalogue.settings.position.enum.map((place) => [place, place]),
    ),
    picker("On air", "hold", holds),
    state && [
      picker("Shot", "play", [
        ["", "The latest"],
        ...[...others, ...state.goals].reverse().map(shot),
      ]),
      picker("Period", "period", [
        [0, "All"],
        ...state.xg_by_period.map((each) => [each.period, each.name]),
      ]),
      picker("Player", "player", [["", "The xG leader"], ...rosterOf(state)]),
      SIDES.map((side) =>
        picker(`${state[side]} starts`, `${side}_goalie`, [
          ["", "Not known"],
          ...state.header.roster
            .filter((one) => one.side === side && one.position === "G")
            .map(({ id, name }) => [id, name]),
        ]),
      ),
      picker("Point", "point", [
        ["", "The best"],
        ...state.talking_points.map(({ id, text }) => [id, text]),
      ]),
    ],
    picker(
      "Page",
      "page",
      [1, 2, 3, 4].map((page) => [page, String(page)]),
    ),
  ];
}

function preview(page, name) {
  const { catalogue, choices, contact } = page;
  const { title, description } = catalogue.overlays[name];
  const query = { game: contact.game };
  for (const [key, value] of Object.entries(choices.ownOf(name))) {
    query[key] = key.endsWith("_color") ? value.slice(1) : value;
  }
  const url = String(
    address({ ...contact.shared, delay: choices.delay }, ["overlays", name], query),
  );
  return card(
    title,
    h("p.muted", description),
    h(
      ".preview",
      choices.delay !== null && h("iframe", { key: url, src: url, title, tabindex: -1 }),
    ),
    h(".controls", pickers(page, name, contact.live)),
    copyable(url, `${title} URL`, choices.badDelay),
  );
}

export function graphicsView(page) {
  const { choices, contact } = page;
  const { settings } = choices.read("xg-race");
  const color = (side) => {
    const key = `${side}_color`;
    const value = settings[key] || contact.live.teams[side].colors[0];
    const onchange = ({ target }) => choices.setColor(key, target.value);
    return field(`${contact.live[side]} colour`, { type: "color", value, onchange });
  };
  const game = ["games", contact.game];
  const data = {
    "This game's row, for vMix or Ross DataLinq (also .xml and .csv)": [...game, "row.json"],
    "A row for each of tonight's games": ["rows.json"],
    "The full state": game,
    "The push stream": [...game, "stream"],
  };
  const link = (path, label) => h("a", { href: String(address(contact.shared, [path])) }, label);
  return [
    h(
      ".controls.across",
      select(
        "Theme",
        contact.themes.map((one) => [one, one]),
        settings.theme,
        { onpick: (theme) => choices.set({ theme }) },
      ),
      SIDES.map(color),
      h("span.muted", "The theme, the colours and the delay go into the URLs below."),
    ),
    Object.keys(page.catalogue.overlays).map((name) => preview(page, name)),
    card(
      "Data",
      Object.entries(data).map(([label, path]) => [
        h("p.muted", label),
        copyable(
          String(
            address({ ...contact.shared, delay: choices.delay, theme: choices.get("theme") }, path),
          ),
          label,
          choices.badDelay,
        ),
      ]),
    ),
    card(
      "Downloads",
      h("p", link("ograf.zip", "The overlays as EBU OGraf graphics")),
      h("p", link("openapi.json", "The OpenAPI description")),
    ),
  ];
}
