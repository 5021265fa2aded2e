// Every graphic, loaded and waiting, so that a take has nothing to fetch.

import { SIDES } from "../common/words.js";
import { GRAPHICS } from "../graphics/all.js";

/** Gives `show(connection, state, channel, taken)`, where `taken` has each graphic's settings. */
export async function openStage(parent) {
  const graphics = GRAPHICS.map((kind) => {
    const name = `rinkcast-${kind.prototype.overlay}`;
    customElements.define(name, kind);
    return parent.appendChild(document.createElement(name));
  });
  await Promise.all(graphics.map((graphic) => graphic.load()));
  let before = {};
  return (connection, state, channel, taken) => {
    const style = { theme: channel && channel.theme };
    for (const side of state && channel ? SIDES : []) {
      const [, color] =
        Object.entries(channel.colors).find(([team]) => same(team, state[side])) || [];
      if (color) style[`${side}_color`] = color;
    }
    // One that leaves must not lie under one that comes, nor a held number linger.
    const changed = (name) => JSON.stringify(taken[name]) !== JSON.stringify(before[name]);
    const cut = !state || Object.keys(taken).some(changed);
    for (const graphic of graphics) {
      const own = state && taken[graphic.overlay];
      graphic.present(connection, state, own && { ...style, ...own }, cut);
    }
    before = taken;
  };
}

const same = (one, other) => one.toLowerCase() === other.toLowerCase();
