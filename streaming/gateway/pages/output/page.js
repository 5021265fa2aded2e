// A channel's output: whatever is on air, and otherwise nothing at all.

import { follow } from "../common/feed.js";
import { openStage } from "./stage.js";

const name = decodeURIComponent(location.pathname.split("/").slice(-2)[0]);
const gateway = new URL("../..", location.href).href;
const token = new URLSearchParams(location.search).get("token");

openStage(document.body).then((show) =>
  follow({ gateway, token }, ["channels", name], (state, { channel }) =>
    show({ gateway, token }, state, channel, channel ? channel.taken_with : {}),
  ),
);
