import { h } from "../common/dom.js";
import { distance, located, shotSpot } from "../common/rink.js";
import { facts, figure, last, periodName, say, translated } from "../common/words.js";
import { Graphic } from "./graphic.js";
import { crest, heading, stat } from "./parts.js";

const isGoal = (play) => play.outcome === "goal";

/** The shots in game order, with any goal whose shot nobody saw. */
function shotsOf(state) {
  const byId = new Map([...state.goals, ...state.shots].map((each) => [each.play, each]));
  return state.timeline.map((play) => byId.get(play.play)).filter(Boolean);
}

function strengthOf(state, shot) {
  const { strength } = shot.goal || shot;
  if (strength !== "even" || !shot.skaters) return strength && say(state, `strength.${strength}`);
  const [ours, theirs] = shot.skaters.split("v");
  return say(state, "label.skaters", { ours, theirs });
}

export default class ShotCard extends Graphic {
  get overlay() {
    return "shot-card";
  }

  worthy(shot) {
    return isGoal(shot) || shot.xg >= this.settings.min_xg;
  }

  /** The gateway's news that is worth a card, each with its shot. */
  newsIn(state) {
    const shots = new Map(shotsOf(state).map((shot) => [shot.play, shot]));
    const news = state.news.map(({ play, rev }) => ({ rev, shot: shots.get(play) }));
    return news.filter(({ shot }) => shot && this.worthy(shot));
  }

  /** With `hold`, only what comes while it is played has a card. No shot cuts a goal's short. */
  watch(state) {
    const run = state && `${state.game} ${state.run}`;
    if (this.watching && this.watching.run !== run) this.watching = null;
    if (!state || !state.complete) return;
    const watching = this.watching || { run, rev: state.rev };
    const come = this.newsIn(state).filter(({ rev }) => rev > watching.rev);
    const goal = last(come.filter(({ shot }) => isGoal(shot)));
    const held = this.heldIn(state);
    const next = goal || (!(held && isGoal(held)) && last(come));
    this.watching = Object.assign(watching, { rev: state.rev });
    if (!next) return;
    watching.held = next;
    clearTimeout(watching.timer);
    watching.timer = setTimeout(() => {
      watching.held = null;
      this.refresh();
    }, this.settings.hold * 1000);
  }

  /** It may have come back under another id. */
  heldIn(state) {
    const { held } = this.watching || {};
    if (!held) return null;
    const same = this.newsIn(state).filter(({ rev }) => rev === held.rev);
    const alike = ({ shot }) => shot.side === held.shot.side && shot.outcome === held.shot.outcome;
    const found = same.find(({ shot }) => shot.play === held.shot.play) || last(same.filter(alike));
    return found && found.shot;
  }

  shotIn(state) {
    const { play, hold } = this.settings;
    if (play) return shotsOf(state).find((each) => each.play === play);
    // A shootout has no xG, and a shot from overtime would be taken for the attempt just made.
    if (state.period_name === "SO") return null;
    if (hold) return this.heldIn(state);
    const newest = last(this.newsIn(state)); // a goal may be entered behind later shots
    if (newest && isGoal(newest.shot)) return newest.shot;
    return last(shotsOf(state).filter((shot) => this.worthy(shot)));
  }

  /** A line below the name, and figures after the xG. */
  extras() {
    return {};
  }

  draw(state) {
    const shot = this.shotIn(state);
    if (!shot) return null;
    const [rated, placed] = ["xg" in shot, "xg" in shot && located(shot)];
    const { title = rated ? "shot" : "goal", line, figures } = this.extras(state, shot);
    const how = facts(
      shot.shot_type && translated(state, "shot_type", shot.shot_type),
      placed && distance(state, shot),
      strengthOf(state, shot),
    );
    return [
      heading(state, title, {
        detail: [`${periodName(state, shot.period_name)} ${shot.time_left}`],
      }),
      h(
        ".card",
        { key: `${shot.side} ${shot.elapsed}`, class: shot.side },
        crest(state, state.teams[shot.side]),
        h(
          ".who",
          h(
            ".tags",
            h("span.tag.fit", state[shot.side]),
            h("span.outcome", { class: shot.outcome }, say(state, `outcome.${shot.outcome}`)),
          ),
          h(".name.fit", shot.player_name || state.header[shot.side].name),
          line,
          h(".facts.fit", how),
        ),
        rated && stat(figure(state, shot.xg_text), say(state, "label.expected_goals")),
        figures,
        placed && h(".where", shotSpot(shot, state.boards)),
      ),
    ];
  }
}
