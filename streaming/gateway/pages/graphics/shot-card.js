import { h } from "../common/dom.js";
import { distance, located, shotSpot } from "../common/rink.js";
import { OUTCOMES, STRENGTHS } from "../common/words.js";
import { Graphic, heading } from "./graphic.js";

export default class ShotCard extends Graphic {
  get overlay() {
    return "shot-card";
  }

  cue(playing, skipAnimation) {
    this.held = null;
    return super.cue(playing, skipAnimation);
  }

  /** With `hold`, each shot gets its time once: one that is withdrawn brings no older one back. */
  due(state, shot) {
    const run = `${state.game} ${state.run}`;
    if (!this.held || this.held.run !== run) this.held = { run, seen: new Set() };
    const mark = (each) => `${each.play} ${each.outcome === "goal"}`;
    if (!this.held.seen.has(mark(shot))) {
      const held = Object.assign(this.held, { play: shot.play });
      clearTimeout(held.timer);
      held.timer = setTimeout(() => {
        held.play = null;
        this.refresh();
      }, this.settings.hold * 1000);
    }
    for (const each of state.shots) this.held.seen.add(mark(each));
    return this.held.play === shot.play;
  }

  /** A goal that was asked for may be one whose shot nobody saw. */
  shotIn(state) {
    const { play } = this.settings;
    if (play) return [...state.shots, ...state.goals].find((each) => each.play === play);
    const worthy = (shot) => shot.outcome === "goal" || shot.xg >= this.settings.min_xg;
    const shot = state.shots.filter(worthy).pop();
    // A shootout has no xG, and a shot from overtime would be taken for the attempt just made.
    if (!shot || state.period_name === "SO") return null;
    return this.settings.hold && !this.due(state, shot) ? null : shot;
  }

  draw(state) {
    const shot = this.shotIn(state);
    if (!shot) return null;
    const [rated, placed] = ["xg" in shot, "xg" in shot && located(shot)];
    const facts = [
      shot.shot_type,
      placed && distance(shot, state.header),
      shot.strength === "even" ? shot.skaters.replace("v", " on ") : STRENGTHS[shot.strength],
    ];
    return [
      heading(rated ? "Shot quality" : "Goal", state, [`${shot.period_name} ${shot.time_left}`]),
      h(
        ".card",
        { key: shot.play, class: shot.side },
        h(
          ".who",
          h(
            ".tags",
            h("span.tag.fit", state[shot.side]),
            h("span.outcome", { class: shot.outcome }, OUTCOMES[shot.outcome]),
          ),
          h(".name.fit", shot.player_name || state.header[shot.side].name),
          h(".facts.fit", facts.filter(Boolean).join("  ·  ")),
        ),
        rated && h(".figure", h("b", shot.xg_text), h("span.label", "Expected goals")),
        placed && h(".where", shotSpot(shot, state.boards)),
      ),
    ];
  }
}
