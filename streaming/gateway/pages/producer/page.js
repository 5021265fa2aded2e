// The producer's page: tonight's games, the chosen one, and the desk.

import { h, patch } from "../common/dom.js";
import { loadCatalogue } from "../common/settings.js";
import { loadFonts, paint } from "../common/theme.js";
import { SIDES, canDraw, hasXg, pretence } from "../common/words.js";
import { channelCard } from "./channel.js";
import { Choices } from "./choices.js";
import { Contact, NO_CONTACT } from "./contact.js";
import { correctionsCard } from "./corrections.js";
import { drawPreview, monitors, onKey, openPreview, strip } from "./desk.js";
import { gameView } from "./game.js";
import { graphicsView } from "./graphics.js";
import { pointsCard } from "./points.js";
import { rehearsalBar } from "./rehearsal.js";
import { tokenForm, warnings } from "./warnings.js";
import { button, field } from "./widgets.js";

const TABS = { "": "Desk", graphics: "Graphics and data" };
const TROUBLES = { feed: "No feed or worker", broker: "No broker", input: "In doubt" };
const PRETENCES = { simulated: "Simulated", replay: "Replay" };
const DAY_MS = 86_400_000;

const page = { draw };

/** Health is as of now. `shown` is the game at the page's delay, if it had begun. */
function badges(now, shown) {
  const good = shown && shown.status === "final" ? "Final" : "Feed OK";
  return h(
    "span.badges",
    h("span.health", { class: now.stale ? "bad" : "good" }, TROUBLES[now.stale_reason] || good),
    pretence(now.header) && h("span.simulated", PRETENCES[pretence(now.header)]),
  );
}

function gameButton(game) {
  const { contact, choices } = page;
  const shown = contact.delayed.find((each) => each.game === game.game);
  const line = (side) =>
    h(
      "span.side",
      h("b", game[side]),
      h("span.muted", shown && shown.text[`${side}_win`]),
      h("b", shown && shown[`${side}_score`]),
    );
  return h(
    "button.game",
    {
      key: game.game,
      "aria-current": game.game === contact.game,
      onclick: () => choices.go({ game: game.game }),
    },
    SIDES.map(line),
    h("span.when", h("span", shown ? shown.text.clock : "To come"), h("span", game.game)),
    badges(game, shown),
  );
}

function scoreboard({ live, state }) {
  const figures = (side) =>
    state
      ? [
          `${state.text[`${side}_win`]} to win`,
          hasXg(state) && `  ·  ${state[`${side}_xg`].toFixed(2)} xG`,
        ]
      : " ";
  const team = (side) =>
    h(".team", { class: side }, h("h1", live.header[side].name), h("span.muted", figures(side)));
  const clock =
    state &&
    (canDraw(state) ? `${state.text.clock}  ·  ${state.text.draw} to draw` : state.text.clock);
  const score = h(
    ".score",
    h("b", state ? `${state.away_score} – ${state.home_score}` : "–"),
    clock || "To come",
    badges(live, state),
  );
  return h("header", team("away"), score, team("home"));
}

function about({ model, model_date, age }) {
  const days =
    model_date && Math.max(0, Math.floor((Date.now() - Date.parse(model_date)) / DAY_MS));
  const known = model_date
    ? `games to ${model_date}, ${days} ${days === 1 ? "day" : "days"} old`
    : "new to this league";
  const ago = age < 120 ? `${Math.round(age)} s` : `${Math.round(age / 60)} min`;
  return `Model ${model}, ${known}  ·  Last change ${ago} ago`;
}

function toolbar(tab) {
  const { choices, contact } = page;
  const shown = contact.state || contact.live;
  const onchange = ({ target }) =>
    choices.set({ delay: target.validity.badInput ? "?" : target.value });
  const delay = {
    type: "number",
    min: 0,
    max: page.catalogue.settings.delay.maximum,
    step: "any",
    "aria-invalid": choices.badDelay,
    onchange,
  };
  return h(
    ".toolbar",
    Object.entries(TABS).map(([name, label]) =>
      button(label, () => choices.go({ tab: name }), {
        class: "tab",
        "aria-current": name === tab,
      }),
    ),
    h("span.muted.about", shown && about(shown)),
    field("Delay, s", { ...delay, value: choices.get("delay") || 0 }),
  );
}

/** Why there is no game to show. */
function notice() {
  const { contact, choices } = page;
  if (choices.delay === null) return "Give a delay above, and the game is shown.";
  if (contact.live) {
    return `This game began less than ${choices.delay} s ago. It appears when the delay has passed, or with a shorter one.`;
  }
  if (contact.trouble || !contact.games) return "Waiting for the gateway.";
  return contact.game
    ? `Waiting for game ${contact.game}. Tonight's are in the list.`
    : "No games yet. Start one with “rinkcast live”, “rinkcast follow” or “rinkcast replay”.";
}

function content() {
  const { contact, choices } = page;
  const { live, state, trouble, access } = contact;
  if (trouble && trouble.status === 401) {
    const cause = choices.get("token")
      ? "The token in this page's address is not the gateway's."
      : "This gateway asks for a token.";
    return [h(".notice", h("p", cause), tokenForm(contact, "Token"))];
  }
  const tab = choices.get("tab") === "graphics" && live ? "graphics" : "";
  const locked = access && access.refusal;
  const stale = (contact.lost || (state && state.stale)) && "stale";
  return [
    strip(page),
    live && scoreboard(contact),
    toolbar(tab),
    tab
      ? h(".cards", { key: tab }, graphicsView(page))
      : [
          h(
            ".cards",
            { key: "desk" },
            locked &&
              h(
                "section.card.across",
                access.has_control_token
                  ? tokenForm(contact, "Controls need the control token")
                  : `No controls: ${locked}.`,
              ),
            rehearsalBar(page),
            contact.channel && monitors(page),
            pointsCard(page),
            channelCard(page),
            correctionsCard(page),
          ),
          h(
            ".cards",
            { key: "game", class: stale },
            state ? gameView(page) : h("p.notice", notice()),
          ),
        ],
  ];
}

function draw() {
  const { contact, choices } = page;
  contact.tune();
  if (contact.live) paint(document.body, contact.live, choices.read("xg-race").settings);
  const games = h(".games", (contact.games || []).map(gameButton));
  patch(document.getElementById("games"), [h(".brand", "rinkcast"), h("h2", "Tonight"), games]);
  patch(document.getElementById("game"), h("", content()).children);
  patch(document.getElementById("warnings"), warnings(page));
  drawPreview(page);
}

Promise.all([loadCatalogue(), loadFonts(), openPreview()]).then(
  ([catalogue]) => {
    const choices = new Choices(catalogue, draw);
    Object.assign(page, { catalogue, choices, contact: new Contact(choices, draw) });
    addEventListener("keydown", (event) => onKey(page, event));
    page.contact.poll();
  },
  () => {
    patch(document.getElementById("warnings"), [h("p", NO_CONTACT)]);
    setTimeout(() => location.reload(), 2000);
  },
);
