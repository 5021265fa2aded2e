// An overlay's settings, from a URL, CasparCG or an OGraf controller, checked against the catalogue.

let catalogue;

export function loadCatalogue() {
  const url = new URL("../graphics/catalogue.json", import.meta.url);
  catalogue = catalogue || fetch(url).then((response) => response.json());
  return catalogue;
}

const fieldsOf = ({ settings, overlays }, name) =>
  new Map(Object.entries({ ...settings, ...overlays[name].settings }));

export function defaultsOf(catalogue, name) {
  const defaults = {};
  for (const [key, field] of fieldsOf(catalogue, name)) defaults[key] = field.default;
  return { ...defaults, position: catalogue.overlays[name].position };
}

/**
 * `data`'s fields as their types, and the cause for each that is wrong: a delay is never guessed, nor
 * is a misspelt one passed over. Those of other graphics are, and any that begin with `_`.
 */
export function checked(catalogue, name, data) {
  const [fields, settings, faults] = [fieldsOf(catalogue, name), {}, new Map()];
  const known = (key) =>
    Object.keys(catalogue.overlays).some((one) => fieldsOf(catalogue, one).has(key));
  for (const [key, given] of Object.entries(data)) {
    if (given === undefined || given === null || key.startsWith("_")) continue;
    if (fields.has(key)) {
      const plain = typeof given !== "object";
      const value = plain ? convert(key, String(given).trim(), fields.get(key)) : undefined;
      if (value === undefined) faults.set(key, `${key} cannot be ${JSON.stringify(given)}`);
      else settings[key] = value;
    } else if (!known(key)) {
      faults.set(key, `there is no setting "${key}", only ${[...fields.keys()].join(", ")}`);
    }
  }
  return { settings, faults };
}

function convert(key, text, field) {
  if (field.type !== "string") {
    const number = text ? Number(text) : NaN;
    if (field.type === "integer" && !Number.isInteger(number)) return undefined;
    return number >= field.minimum && number <= field.maximum ? number : undefined;
  }
  if (field.enum) return field.enum.find((choice) => choice === text.toLowerCase());
  if (!key.endsWith("_color") || !text) return text;
  const [, digits] = text.toLowerCase().match(/^#?([0-9a-f]{3}|[0-9a-f]{6})$/) || [];
  return digits && `#${digits.length === 3 ? digits.replace(/./g, "$&$&") : digits}`;
}
