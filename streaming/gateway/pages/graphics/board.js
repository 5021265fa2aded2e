import { h } from "../common/dom.js";
import { heading } from "./graphic.js";

/** A large panel: each team with its figure, and what lies `between`, over a drawing of the plays. */
export function board(title, state, figure, drawing, between) {
  if (!state.complete) return null;
  const team = (side) =>
    h(".team", { class: side }, h(".plate", figure(side)), h(".name.fit", state.header[side].name));
  return [
    heading(title, state),
    h(".teams", team("away"), between, team("home")),
    h(".drawing", drawing()),
  ];
}
