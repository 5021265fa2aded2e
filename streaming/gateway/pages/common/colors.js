// Team colours, made to show on a theme's panel and to differ from each other.

const LEAST_CONTRAST = { dark: 4.4, light: 2.8 }; // of a line or a dot, with the panel
const LEAST_DISTANCE = 0.19; // in Oklab, between two teams' lines
const NEUTRALS = ["#ffc83d", "#39b8ff"]; // with the text's colour, for a team that has no other

export const channelsOf = (color) => color.match(/\w\w/g).map((pair) => parseInt(pair, 16));
const linear = (channels) => channels.slice(0, 3).map((channel) => (channel / 255) ** 2.2);
const times = (rows, vector) =>
  rows.map((row) => row.reduce((sum, n, i) => sum + n * vector[i], 0));
const luminance = (channels) => times([[0.2126, 0.7152, 0.0722]], linear(channels))[0];

function contrast(one, other) {
  const [a, b] = [luminance(one) + 0.05, luminance(other) + 0.05];
  return Math.max(a / b, b / a);
}

function oklab(channels) {
  const cones = [
    [0.4122, 0.5363, 0.0514],
    [0.2119, 0.6807, 0.1074],
    [0.0883, 0.2817, 0.63],
  ];
  const axes = [
    [0.2105, 0.7936, -0.0041],
    [1.978, -2.4286, 0.4506],
    [0.0259, 0.7828, -0.8087],
  ];
  return times(axes, times(cones, linear(channels)).map(Math.cbrt));
}

function distance(one, other) {
  const theirs = oklab(other);
  return Math.hypot(...oklab(one).map((value, axis) => value - theirs[axis]));
}

/** The text that reads on a colour. */
export const inkOn = (color) => (luminance(channelsOf(color)) > 0.3 ? "#0a0f18" : "#fff");

/** The colour, lightened on a dark panel or darkened on a light one until it shows. */
export function tintOf(color, panel) {
  const ground = channelsOf(panel);
  const dark = luminance(ground) < 0.18;
  const step = (channel) => (dark ? Math.min(255, channel * 1.08 + 2) : channel * 0.95);
  let tint = channelsOf(color);
  while (contrast(tint, ground) < LEAST_CONTRAST[dark ? "dark" : "light"]) tint = tint.map(step);
  return tint.map(Math.round);
}

/**
 * Each side's `color`, and its `tint` for lines and dots. Where the two are alike, the visitors change
 * first, as on the ice. A team with no colour that would do keeps its own, and gets a neutral tint.
 */
export function kitsOf(colors, { panel, text }) {
  const kit = (color, tint = color) => ({ color, tint: tintOf(tint, panel) });
  const [home, away] = [colors.home, colors.away].map((own) => own.map((color) => kit(color)));
  const pairs = [];
  for (const ours of home) for (const theirs of away) pairs.push({ home: ours, away: theirs });
  for (const tint of [text, ...NEUTRALS]) {
    pairs.push({ home: home[0], away: kit(away[0].color, tint) });
  }
  const apart = (pair) => distance(pair.home.tint, pair.away.tint);
  return (
    pairs.find((pair) => apart(pair) >= LEAST_DISTANCE) ||
    pairs.sort((a, b) => apart(b) - apart(a))[0]
  );
}
