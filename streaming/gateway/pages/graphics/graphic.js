// What the six overlays share: an EBU OGraf v1 Graphic that follows one game, and is on air only
// while it has been played and has numbers that can be trusted.

import { fit, h, patch } from "../common/dom.js";
import { follow } from "../common/feed.js";
import { checked, defaultsOf, loadCatalogue } from "../common/settings.js";
import { loadFonts, paint } from "../common/theme.js";
import { pretence, scoreline } from "../common/words.js";

const IN_MS = 900;
const OUT_MS = 400;
const OK = { statusCode: 200 };

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function linkStyles(root, path) {
  const link = Object.assign(document.createElement("link"), { rel: "stylesheet" });
  link.href = new URL(path, import.meta.url);
  root.appendChild(link);
  return new Promise((onload, onerror) => Object.assign(link, { onload, onerror }));
}

/** The strip along the top of every panel. */
export function heading(title, state, detail = [scoreline(state), state.text.stage]) {
  return h(
    ".heading",
    h("span.title.fit", state.caption || title),
    pretence(state.header) && h("span.simulated", pretence(state.header)),
    h(
      "span.detail.fit",
      detail.map((part) => h("span", part)),
    ),
  );
}

/** A subclass has `overlay`, its name in the catalogue, and `draw(state)`: a panel's parts, or null. */
export class Graphic extends HTMLElement {
  async load({ data } = {}) {
    const root = this.shadowRoot || this.attachShadow({ mode: "open" });
    const sheets = ["../common/drawings.css", "graphics.css"].map((path) => linkStyles(root, path));
    [this.catalogue] = await Promise.all([loadCatalogue(), loadFonts(), ...sheets]);
    this.stage = root.appendChild(
      Object.assign(document.createElement("div"), { className: "stage" }),
    );
    this.panel = this.stage.appendChild(document.createElement("div"));
    this.panel.className = `panel ${this.overlay}`;
    this.resizing = new ResizeObserver(() => {
      const zoom = Math.min(this.clientWidth / 1920, this.clientHeight / 1080);
      this.stage.style.setProperty("--zoom", zoom || 1);
    });
    this.resizing.observe(this);
    this.settings = defaultsOf(this.catalogue, this.overlay);
    this.playing = false;
    return this.updateAction({ data });
  }

  async dispose() {
    this.playing = false;
    this.listen(null);
    this.resizing.disconnect();
    this.shadowRoot.textContent = "";
    return OK;
  }

  async updateAction({ data } = {}) {
    try {
      this.given = { ...this.given, ...data };
      Object.assign(this.settings, checked(this.catalogue, this.overlay, this.given));
      const { game, gateway, token, delay } = this.settings;
      this.listen(game && gateway ? { game, gateway, token, delay } : null);
    } catch (error) {
      return this.refuse(error);
    }
    this.arrange();
    this.refresh();
    return OK;
  }

  /** For a channel, whose graphics share one stream. Without settings it leaves, or is `cut` off. */
  present(connection, state, settings, cut) {
    Object.assign(this, { connection, state, playing: Boolean(settings) });
    if (settings) {
      this.settings = { ...defaultsOf(this.catalogue, this.overlay), ...settings };
      this.arrange();
    } else this.held = null;
    if (settings || cut) this.stage.classList.toggle("cut", !settings);
    this.refresh();
  }

  arrange() {
    const { position, theme = "default", scale } = this.settings;
    paint(this.stage, this.settings);
    Object.assign(this.stage.dataset, { position, theme });
    this.stage.style.setProperty("--scale", scale);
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
    return { statusCode: 400, statusMessage: "this graphic has no custom actions" };
  }

  /** What was asked for may have been another game or a longer delay, so nothing is safe to show. */
  refuse(error) {
    this.listen(null);
    return { statusCode: 400, statusMessage: error.message };
  }

  async cue(playing, skipAnimation) {
    this.playing = playing;
    this.stage.classList.toggle("cut", Boolean(skipAnimation));
    this.refresh();
    if (!skipAnimation) await pause(playing ? IN_MS : OUT_MS);
  }

  listen(connection) {
    if (JSON.stringify(connection) === JSON.stringify(this.connection)) return;
    if (this.unfollow) this.unfollow();
    this.connection = this.unfollow = this.state = null;
    this.refresh();
    if (!connection) return;
    this.unfollow = follow(connection, ["games", connection.game], (state) => {
      this.state = state;
      this.refresh();
    });
    this.connection = connection;
  }

  /** A panel that leaves keeps what it showed, so that nothing changes on the way out. */
  refresh() {
    const fresh = this.playing && this.state && !this.state.stale;
    const parts = fresh && this.draw({ ...this.state, caption: this.settings.caption });
    if (parts) {
      patch(this.panel, h("", parts).children);
      fit(this.panel);
    }
    this.panel.classList.toggle("on", Boolean(parts));
  }
}
