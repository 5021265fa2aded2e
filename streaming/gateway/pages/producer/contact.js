// All that the page hears from the gateway, and the controls that it sends.

import { address, follow } from "../common/feed.js";

const POLL_MS = 1000;
const PATIENCE_MS = 8000;
const CONTROL_TOKEN = "rinkcast control token"; // kept for this tab alone, and never in a URL to copy
const RANKS = { live: 0, intermission: 0, pregame: 1, final: 2 };
export const NO_CONTACT = "No contact with the gateway. Is it running? This page keeps trying.";

export class Contact {
  constructor(choices, changed) {
    Object.assign(this, { choices, changed, gateway: new URL(".", location.href).href });
    this.games = null; // tonight's, as they stand now
    this.delayed = []; // the same, at the page's delay
    this.live = this.state = this.channel = this.channelState = this.access = null;
    this.trouble = this.refusal = null;
    Object.assign(this, { channels: [], rehearsals: [], themes: [], points: [], streams: {} });
  }

  /** For URLs that others will see. */
  get shared() {
    return { gateway: this.gateway, token: this.choices.get("token") };
  }

  get own() {
    return { ...this.shared, token: this.shared.token || sessionStorage.getItem(CONTROL_TOKEN) };
  }

  get channelName() {
    return this.choices.get("channel") || (this.channels[0] || {}).name;
  }

  /** Unless one is chosen: the channel's game, or else a live one, which stays when it ends. */
  get game() {
    const [first] = this.games || [];
    const better = first && (!this.guess || RANKS[first.status] < RANKS[this.guess.status]);
    if (better) this.guess = first;
    const showing = this.channel && this.channel.showing;
    return this.choices.get("game") || showing || (this.guess && this.guess.game);
  }

  async request(method, path, { delay, body, key = this.own.token } = {}) {
    const abort = new AbortController();
    setTimeout(() => abort.abort(), PATIENCE_MS);
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const url = address({ gateway: this.gateway, delay }, path);
    let response, answer;
    try {
      response = await fetch(url, {
        method,
        headers,
        body: JSON.stringify(body),
        signal: abort.signal,
      });
      answer = await response.json();
    } catch (_) {
      throw new Error(NO_CONTACT);
    }
    if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
    return { answer, status: response.status };
  }

  async read(path, options) {
    return (await this.request("GET", path, options)).answer;
  }

  /** Gives the status. A refusal stays in view until the next control. */
  async control(method, path, body, unconfirmed) {
    let status = 0;
    try {
      const key = sessionStorage.getItem(CONTROL_TOKEN);
      ({ status } = await this.request(method, path, { body, key }));
      this.refusal = status === 202 ? unconfirmed : null;
    } catch (error) {
      [this.refusal, status] = [`Not done: ${error.message}`, error.status];
    }
    this.changed();
    return status;
  }

  /** Either token may be given. The gateway says which it is. */
  async signIn(key) {
    try {
      const access = await this.read(["access"], { key });
      const controls = access.has_control_token && !access.refusal;
      if (controls) sessionStorage.setItem(CONTROL_TOKEN, key);
      else sessionStorage.removeItem(CONTROL_TOKEN);
      this.choices.write({ token: access.token });
      this.access = access;
    } catch (error) {
      if (error.status === 401) sessionStorage.removeItem(CONTROL_TOKEN);
      throw error;
    }
  }

  async tryToken(key) {
    await this.signIn(key).catch(() => {});
    const refused = !this.access || (this.access.refusal && key !== this.access.token);
    this.refusal = refused ? "The gateway does not take that token." : null;
    await this.ask();
  }

  async ask() {
    try {
      if (!this.access || this.trouble) {
        await this.signIn(sessionStorage.getItem(CONTROL_TOKEN) || this.shared.token);
        this.themes = await this.read(["themes"]);
      }
      const { delay } = this.choices;
      const [games, delayed] = await Promise.all([
        this.read(["games"]),
        delay ? this.read(["games"], { delay }) : null,
        ...["channels", "rehearsals"].map(async (name) => {
          this[name] = await this.read([name]).catch(() => this[name]);
        }),
      ]);
      this.games = games.sort((a, b) => RANKS[a.status] - RANKS[b.status]);
      this.delayed = delay === null ? [] : delayed || games;
      this.trouble = null;
      await this.askForPoints();
    } catch (error) {
      this.trouble = error;
    }
    this.changed();
  }

  async askForPoints() {
    const { state } = this;
    if (!state || this.pointsOf === state.timeline) return;
    const path = ["games", state.game, "embeddings"];
    const { points } = await this.read(path, { delay: state.delay }).catch(() => ({}));
    if (points && this.state && this.state.game === state.game) {
      Object.assign(this, { points, pointsOf: state.timeline });
    }
  }

  async poll() {
    await this.ask();
    setTimeout(() => this.poll(), POLL_MS);
  }

  /** Follow what is chosen. What is on show stays until its successor comes, or it would blink. */
  tune() {
    const { game, channelName, choices } = this;
    if (game && game !== choices.game) {
      choices.turnTo(game);
      Object.assign(this, { live: null, state: null, points: [] });
    }
    if (this.channel && this.channel.name !== channelName) this.channel = this.channelState = null;
    const path = game && ["games", game];
    this.keep("live", path, {}, (live) => ({ live }));
    this.keep("state", choices.delay !== null && path, { delay: choices.delay }, (state) => ({
      state,
    }));
    this.keep(
      "channel",
      channelName && ["channels", channelName],
      { preview: 1 },
      (channelState, { channel }) => ({ channelState, channel }),
    );
  }

  keep(name, path, { delay, ...more }, take) {
    const wanted = JSON.stringify([path, delay, this.own.token]);
    const old = this.streams[name] || {};
    if (old.wanted === wanted) return;
    if (old.close) old.close();
    const stream = { wanted };
    const show = (state, about) => {
      stream.lost = about.lost;
      if (!about.lost) Object.assign(this, take(state, about));
      this.changed();
    };
    stream.close = path && follow({ ...this.own, delay }, path, show, more);
    this.streams[name] = stream;
  }

  get lost() {
    return Object.values(this.streams).some((stream) => stream.lost);
  }
}
