// A game's state, kept up to date from the gateway. It uses a WebSocket because a browser allows
// six event streams to a host, and all of OBS's sources share one browser.

const SILENCE_MS = 5000; // the gateway speaks at least every 2 s
const RETRY_MS = 1000;

/** The URL of `path`, given as its parts, with the connection's token, delay and theme. */
export function address({ gateway, token, delay, theme }, path, more = {}) {
  const url = new URL(path.map(encodeURIComponent).join("/"), gateway.replace(/\/*$/, "/"));
  for (const [name, value] of Object.entries({ ...more, delay, theme, token })) {
    if (value) url.searchParams.set(name, value);
  }
  return url;
}

/**
 * Follows a game or a channel, given as its path. `show` gets each new state, or null while there
 * is none, and `{channel}`. Without contact it gets null and `{lost: true}`.
 */
export function follow(connection, path, show, more = {}) {
  let socket, timer, state, after;

  function connect() {
    const url = address(connection, [...path, "stream"], { ...more, after });
    url.protocol = url.protocol.replace("http", "ws");
    socket = new WebSocket(url);
    socket.onclose = lost;
    socket.onmessage = (message) => {
      const { event, id, data } = JSON.parse(message.data);
      state = event === "state" ? data : event === "change" ? changed(state, data) : null;
      after = id;
      wait(lost, SILENCE_MS);
      show(state, { channel: (state || data).channel });
    };
    wait(lost, SILENCE_MS);
  }

  function wait(then, milliseconds) {
    clearTimeout(timer);
    timer = setTimeout(then, milliseconds);
  }

  function close() {
    clearTimeout(timer);
    socket.onclose = socket.onmessage = null;
    socket.close();
  }

  function lost() {
    close();
    wait(connect, RETRY_MS);
    show(null, { lost: true });
  }

  connect();
  return close;
}

function changed(state, { set, lists }) {
  const next = { ...state, ...set };
  for (const [name, { keep, append }] of Object.entries(lists)) {
    next[name] = state[name].slice(0, keep).concat(append);
  }
  return next;
}
