// Every graphic, loaded and waiting, so that a take has nothing to fetch.

import { GRAPHICS } from "../graphics/all.js";

/** Gives `show(connection, state, taken)`, where `taken` has each graphic's settings. */
export async function openStage(parent, ownPage) {
  const graphics = GRAPHICS.map((kind) => {
    const name = `rinkcast-${kind.prototype.overlay}`;
    customElements.define(name, kind);
    return parent.appendChild(document.createElement(name));
  });
  await Promise.all(graphics.map((graphic) => graphic.load({ ownPage })));
  let before = {};
  return (connection, state, taken) => {
    // One that leaves must not lie under one that comes, nor a held number linger.
    const changed = (name) => JSON.stringify(taken[name]) !== JSON.stringify(before[name]);
    const cut = !state || Object.keys(taken).some(changed);
    for (const graphic of graphics) {
      try {
        graphic.present(connection, state, state && taken[graphic.overlay], cut);
      } catch (error) {
        setTimeout(() => {
          throw error; // it is off air, and the others must still hear of this state
        });
      }
    }
    before = taken;
  };
}
