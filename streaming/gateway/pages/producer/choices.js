// What the producer has chosen. It is kept in the page's URL, and a game's colours in the browser.

import { checked, defaultsOf } from "../common/settings.js";

const PLACES = ["game", "tab", "channel"]; // that Back and Forward move between
const COLORS = ["home_color", "away_color"];
const FOR_ALL = [...COLORS, "theme"]; // graphics

export class Choices {
  constructor(catalogue, changed) {
    Object.assign(this, { catalogue, changed, query: new URLSearchParams(location.search) });
    this.delay = null; // the last that was sound
    this.ofGame = {}; // the players, play, period or point picked for each graphic
    this.takeDelay();
    addEventListener("popstate", () => {
      const there = new URLSearchParams(location.search);
      this.set(Object.fromEntries(PLACES.map((key) => [key, there.get(key)])));
    });
  }

  get(key) {
    return this.query.get(key) || "";
  }

  /** Choose a place, with a step in the browser's history. */
  go(changes) {
    if (Object.entries(changes).some(([key, value]) => this.get(key) !== value)) {
      history.pushState(null, "", location.href);
      this.set(changes);
    }
  }

  set(changes) {
    this.write(changes);
    this.takeDelay();
    this.changed();
  }

  write(changes) {
    for (const [key, value] of Object.entries(changes)) {
      if (value) this.query.set(key, value);
      else this.query.delete(key);
    }
    history.replaceState(null, "", `${location.pathname}?${this.query}`);
  }

  takeDelay() {
    const delay = Number(this.get("delay"));
    this.badDelay = !(delay >= 0 && delay <= this.catalogue.settings.delay.maximum);
    if (!this.badDelay) this.delay = delay;
  }

  /** The game on show has changed, and its own colours take the place of the last one's. */
  turnTo(game) {
    if (!this.game && COLORS.some((key) => this.get(key))) this.keepColors(game);
    const kept = JSON.parse(localStorage.getItem(`rinkcast colours ${game}`) || "{}");
    Object.assign(this, { game, ofGame: {} });
    this.write(Object.fromEntries(COLORS.map((key) => [key, kept[key]])));
  }

  setColor(key, color) {
    this.set({ [key]: color });
    this.keepColors(this.game);
  }

  keepColors(game) {
    const colors = Object.fromEntries(COLORS.map((key) => [key, this.get(key)]));
    localStorage.setItem(`rinkcast colours ${game}`, JSON.stringify(colors));
  }

  pick(graphic, key, value) {
    if (this.catalogue.of_one_game.includes(key)) {
      this.ofGame[graphic] = { ...this.ofGame[graphic], [key]: value };
      this.changed();
    } else this.set({ [`${graphic}.${key}`]: value });
  }

  /** A graphic's settings, and the keys in the URL that are wrong, each with its cause. */
  read(graphic) {
    const [settings, faults] = [defaultsOf(this.catalogue, graphic), []];
    for (const key of Object.keys(settings)) {
      const inUrl = FOR_ALL.includes(key) ? key : `${graphic}.${key}`;
      const value = (this.ofGame[graphic] || {})[key] || this.query.get(inUrl);
      const found = checked(this.catalogue, graphic, { [key]: value });
      Object.assign(settings, found.settings);
      if (found.faults.size) faults.push([inUrl, found.faults.get(key)]);
    }
    return { settings, faults };
  }

  /** Those that are not at their defaults. */
  ownOf(graphic) {
    const defaults = defaultsOf(this.catalogue, graphic);
    const entries = Object.entries(this.read(graphic).settings);
    return Object.fromEntries(entries.filter(([key, value]) => value !== defaults[key]));
  }

  get faults() {
    return [
      ...new Map(Object.keys(this.catalogue.overlays).flatMap((one) => this.read(one).faults)),
    ];
  }
}
