// What the graphics share: an EBU OGraf v1 Graphic that follows one game, and is on air only while it
// has been played and has numbers that can be trusted.

import { fit, h, patch } from "../common/dom.js";
import { address, follow } from "../common/feed.js";
import { checked, defaultsOf, loadCatalogue } from "../common/settings.js";
import { loadFonts, logosOf, paint } from "../common/theme.js";

const IN_MS = 900;
const OUT_MS = 400;
const ASK_MS = 2000;
const OK = { statusCode: 200 };
const SHEETS = ["../common/drawings.css", "graphics.css", "show.css"];

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const refusal = (statusMessage, statusCode = 400) => ({ statusCode, statusMessage });
const element = (className) => Object.assign(document.createElement("div"), { className });

/** They go first, so that a station's own style wins. */
function linkStyles(parent) {
  const linked = (path) => {
    const link = Object.assign(document.createElement("link"), { rel: "stylesheet" });
    link.href = new URL(path, import.meta.url);
    parent.prepend(link);
    return new Promise((onload, onerror) => Object.assign(link, { onload, onerror }));
  };
  return Promise.all(SHEETS.slice().reverse().map(linked));
}

let pageStyles;

/** A subclass has `overlay`, its name in the catalogue, and `draw(state)`: a panel's parts, or null. */
export class Graphic extends HTMLElement {
  /** On a page of our own it has no shadow root, which OBS's Custom CSS could not reach into. */
  async load({ data, ownPage } = {}) {
    this.root = ownPage ? this : this.shadowRoot || this.attachShadow({ mode: "open" });
    if (ownPage) pageStyles = pageStyles || linkStyles(document.head);
    const styles = ownPage ? pageStyles : linkStyles(this.root);
    [this.catalogue] = await Promise.all([loadCatalogue(), loadFonts(), styles]);
    this.classList.add("graphic");
    this.stage = this.root.appendChild(element("stage"));
    this.panel = this.stage.appendChild(element(`panel ${this.overlay}`));
    this.resizing = new ResizeObserver(() => {
      const zoom = Math.min(this.clientWidth / 1920, this.clientHeight / 1080);
      this.stage.style.setProperty("--zoom", zoom || 1);
    });
    this.resizing.observe(this);
    this.refresh = this.refresh.bind(this);
    this.settings = defaultsOf(this.catalogue, this.overlay);
    this.playing = false;
    // A URL cannot be sent again, so what is wrong in it stands until that setting is.
    this.unmended = ownPage ? checked(this.catalogue, this.overlay, data || {}).faults : new Map();
    return this.updateAction({ data });
  }

  async dispose() {
    this.playing = false;
    this.listen(null);
    this.resizing.disconnect();
    this.root.textContent = "";
    return OK;
  }

  /** What is sound in a refused update is kept: the next may not name the new game again. */
  async updateAction({ data } = {}) {
    if (data && typeof data !== "object") return this.refuse("the data must be an object");
    const { settings, faults } = checked(this.catalogue, this.overlay, data || {});
    Object.assign(this.settings, settings);
    for (const key of Object.keys(settings)) this.unmended.delete(key);
    const causes = [...new Map([...this.unmended, ...faults]).values()];
    if (causes.length) return this.refuse(causes.join("; "));
    const { game, token, delay, theme } = this.settings;
    const gateway =
      this.settings.gateway ||
      this.catalogue.settings.gateway.default ||
      new URL("../..", import.meta.url).href;
    if (!/^https?:\/\/[^/]/i.test(gateway))
      return this.refuse("gateway must begin with http:// or https://");
    try {
      const moved = this.listen(game ? { game, gateway, token, delay, theme } : null);
      this.refresh();
      return moved && game ? await this.tryGateway() : OK;
    } catch (error) {
      return this.refuse(error.message);
    }
  }

  /** A WebSocket never tells why it was refused. A gateway that is down is waited for. */
  tryGateway() {
    const { theme, ...connection } = this.connection;
    const answer = fetch(address(connection, ["themes", theme || "default"])).then(
      async (response) =>
        response.ok ? OK : refusal((await response.json()).error, response.status),
    );
    return Promise.race([answer, pause(ASK_MS).then(() => OK)]).catch(() => OK);
  }

  /** For a channel, whose graphics share one stream. Without settings it leaves, or is `cut` off. */
  present(connection, state, settings, cut) {
    Object.assign(this, { connection, state, playing: Boolean(settings) });
    if (settings) this.settings = { ...defaultsOf(this.catalogue, this.overlay), ...settings };
    if (settings || cut) this.stage.classList.toggle("cut", !settings);
    this.refresh();
  }

  /** There is one step, 0. Any other is the end. */
  async playAction({ delta = 1, goto, skipAnimation } = {}) {
    const step = typeof goto === "number" ? goto : (this.playing ? 0 : -1) + delta;
    await this.cue(step === 0, skipAnimation);
    return { ...OK, currentStep: step === 0 ? 0 : undefined };
  }

  async stopAction({ skipAnimation } = {}) {
    await this.cue(false, skipAnimation);
    return OK;
  }

  async customAction() {
    return refusal("this graphic has no custom actions");
  }

  /** What was asked for may have been another game or a longer delay, so nothing is safe to show. */
  refuse(cause) {
    this.listen(null);
    return refusal(cause);
  }

  async cue(playing, skipAnimation) {
    this.playing = playing;
    this.stage.classList.toggle("cut", Boolean(skipAnimation));
    this.refresh();
    if (!skipAnimation) await pause(playing ? IN_MS : OUT_MS);
  }

  /** True if it follows something else than before. */
  listen(connection) {
    if (JSON.stringify(connection) === JSON.stringify(this.connection)) return false;
    if (this.unfollow) this.unfollow();
    this.connection = this.unfollow = this.state = null;
    this.refresh();
    if (!connection) return true;
    const show = (state) => {
      this.state = state;
      this.refresh();
    };
    this.unfollow = follow(connection, ["games", connection.game], show, this.alsoWants);
    this.connection = connection;
    return true;
  }

  /** Called with each state while it is played, even a stale one, and otherwise with null. */
  watch() {}

  /** A panel that leaves keeps what it showed, so that nothing changes on the way out. */
  refresh() {
    const { state, settings, stage, panel } = this;
    let parts = null;
    try {
      this.watch(this.playing ? state : null);
      const logo = state && logosOf(this.connection, state, this.refresh);
      const fresh = logo && this.playing && !state.stale;
      const drawn = fresh && this.draw({ ...state, caption: settings.caption, logo });
      if (drawn) {
        paint(this, state, settings);
        stage.dataset.position = settings.position;
        stage.style.setProperty("--scale", settings.scale);
        patch(panel, [h(".frame", drawn)]);
        fit(panel);
      }
      parts = drawn;
    } finally {
      panel.classList.toggle("on", Boolean(parts)); // a fault must not freeze a number on air
    }
  }
}
