// A channel's output: whatever is on air, and otherwise nothing at all.

import { follow } from "../common/feed.js";
import { openStage } from "./stage.js";

const name = location.pathname.split("/").slice(-2)[0];
const gateway = new URL("../..", location.href).href;
const query = new URLSearchParams(location.search);
const connection = { gateway, token: query.get("token") };
// Whoever adds a `delay` here expects one, and must not be put on air without it.
const stray = [...query.keys()].find((key) => key !== "token" && !/^(_|autoplay$)/.test(key));

openStage(document.body, true).then((show) => {
  if (stray) console.error(`rinkcast: this URL takes no "${stray}"; set it on the channel`);
  else {
    follow(connection, ["channels", name], (state, { channel }) =>
      show(connection, state, channel ? channel.taken_with : {}),
    );
  }
});
