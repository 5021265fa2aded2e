// The producer's page: tonight's games, and the chosen one. Its choices are kept in its URL.

import { h, patch } from "../common/dom.js";
import { address, follow } from "../common/feed.js";
import { checked, defaultsOf, loadCatalogue } from "../common/settings.js";
import { loadFonts, paint } from "../common/theme.js";
import { SIDES, canDraw, hasXg } from "../common/words.js";
import { gameView } from "./game.js";
import { graphicsView } from "./graphics.js";

const POLL_MS = 1000;
const TABS = { game: "Game", graphics: "Graphics and data" };
const TROUBLES = { feed: "No feed or worker", broker: "No broker", input: "In doubt" };

const query = new URLSearchParams(location.search);
const page = { games: null, trouble: null, state: null, points: [], choose };
let unfollow = () => {};

function choose(changes) {
  const before = page.settings;
  const settings = { ...before, ...checked(page.catalogue, "player-card", changes) };
  page.settings = { ...settings, gateway: new URL(".", location.href).href };
  for (const [key, value] of Object.entries(changes)) query.set(key, value);
  history.replaceState(null, "", `?${query}`);
  if (settings.game !== before.game || settings.delay !== before.delay) {
    unfollow();
    Object.assign(page, { state: null, points: [], pointsOf: null });
    if (settings.delay !== before.delay) page.games = null;
    if (settings.game) unfollow = follow(page.settings, settings.game, show);
  }
  paint(document.body, page.settings);
  draw();
}

function show(state) {
  page.state = state;
  draw();
}

async function read(...path) {
  const { game, delay } = page.settings;
  const abort = new AbortController();
  setTimeout(() => abort.abort(), 5 * POLL_MS);
  const response = await fetch(address(page.settings, path), { signal: abort.signal });
  const answer = await response.json();
  if (!response.ok) throw new RangeError(answer.error);
  return game === page.settings.game && delay === page.settings.delay ? answer : null;
}

async function poll() {
  try {
    page.games = (await read("games")) || page.games;
    const first = page.games && (page.games.find((game) => !game.stale) || page.games[0]);
    if (first && !page.settings.game) choose({ game: first.game });
    if (page.state && page.pointsOf !== page.state.timeline) {
      const { timeline, game } = page.state;
      const answer = await read("games", game, "embeddings");
      if (answer) Object.assign(page, { points: answer.points, pointsOf: timeline });
    }
    page.trouble = null;
  } catch (error) {
    page.games = null;
    page.trouble = error instanceof RangeError ? error.message : "No contact with the gateway";
  }
  draw();
  setTimeout(poll, POLL_MS);
}

function badges(game) {
  const good = game.status === "final" ? "Final" : "Feed OK";
  return h(
    "span.badges",
    h("span.health", { class: game.stale ? "bad" : "good" }, TROUBLES[game.stale_reason] || good),
    game.header.simulated && h("span.simulated", "Simulated"),
  );
}

function gameButton(game) {
  const line = (side) =>
    h(
      "span.side",
      h("b", game[side]),
      h("span.muted", game.text[`${side}_win`]),
      h("b", game[`${side}_score`]),
    );
  return h(
    "button.game",
    {
      key: game.game,
      "aria-current": game.game === page.settings.game,
      onclick: () => choose({ game: game.game, player: "" }),
    },
    SIDES.map(line),
    h("span.when", h("span", game.text.clock), h("span", game.game)),
    badges(game),
  );
}

function scoreboard(state) {
  const team = (side) =>
    h(
      ".team",
      { class: side },
      h("h1", state.header[side].name),
      h(
        "span.muted",
        `${state.text[`${side}_win`]} to win`,
        hasXg(state) && `  ·  ${state[`${side}_xg`].toFixed(2)} xG`,
      ),
    );
  const score = h(
    ".score",
    h("b", `${state.away_score} – ${state.home_score}`),
    canDraw(state) ? `${state.text.clock}  ·  ${state.text.draw} to draw` : state.text.clock,
    badges(state),
  );
  return h("header", team("away"), score, team("home"));
}

function toolbar(tab) {
  const { age } = page.state;
  const ago = age < 120 ? `${Math.round(age)} s` : `${Math.round(age / 60)} min`;
  const open = (name) => () => choose({ tab: name });
  const setDelay = ({ target }) => target.reportValidity() && choose({ delay: target.value || 0 });
  return h(
    ".toolbar",
    Object.entries(TABS).map(([name, label]) =>
      h("button.tab", { "aria-current": name === tab, onclick: open(name) }, label),
    ),
    h("span.muted", `Last change ${ago} ago`),
    h(
      "label",
      "Delay, s",
      h("input", {
        type: "number",
        min: 0,
        max: 900,
        step: "any",
        value: page.settings.delay,
        onchange: setDelay,
      }),
    ),
  );
}

function content() {
  const { state, settings } = page;
  if (!state) {
    const waiting = settings.game
      ? `Waiting for game ${settings.game}`
      : "No games yet. Send one with “rinkcast replay” or “rinkcast follow”.";
    const undelay = h(
      "button",
      { onclick: () => choose({ delay: 0 }) },
      `Drop the delay of ${settings.delay} s`,
    );
    return [h("p.notice", page.trouble || waiting, settings.delay > 0 && undelay)];
  }
  const tab = query.get("tab") === "graphics" ? "graphics" : "game";
  const view = tab === "game" ? gameView(page) : graphicsView(page);
  return [
    scoreboard(state),
    h("p.doubt", { role: "alert" }, state.doubt && `Off air: ${state.doubt}`),
    toolbar(tab),
    h(".cards", { key: tab, class: state.stale && "stale" }, view),
  ];
}

function draw() {
  patch(document.getElementById("games"), [
    h(".brand", "rinkcast"),
    h("h2", "Tonight"),
    ...(page.games || []).map(gameButton),
  ]);
  patch(document.getElementById("game"), content());
}

Promise.all([loadCatalogue(), loadFonts()])
  .then(([catalogue]) => {
    Object.assign(page, { catalogue, settings: defaultsOf(catalogue, "player-card") });
    choose(Object.assign({}, ...Array.from(query, ([key, value]) => ({ [key]: value }))));
    poll();
  })
  .catch((error) => patch(document.getElementById("game"), [h("p.notice", error.message)]));
