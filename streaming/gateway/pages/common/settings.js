// An overlay's settings, from a URL, CasparCG or an OGraf controller, checked against the catalogue.

let catalogue;

export function loadCatalogue() {
  const url = new URL("../graphics/catalogue.json", import.meta.url);
  catalogue = catalogue || fetch(url).then((response) => response.json());
  return catalogue;
}

export function defaultsOf({ settings, overlays }, name) {
  const fields = Object.entries({ ...settings, ...overlays[name].settings });
  const defaults = Object.assign({}, ...fields.map(([key, field]) => ({ [key]: field.default })));
  return { ...defaults, position: overlays[name].position };
}

/** `data`'s known fields as their types. Throws at one that is wrong: a delay is never guessed. */
export function checked({ settings, overlays }, name, data) {
  const result = {};
  for (const [key, field] of Object.entries({ ...settings, ...overlays[name].settings })) {
    if (!data || data[key] === undefined || data[key] === null) continue;
    const value = convert(String(data[key]).trim(), field);
    if (value === undefined) throw new RangeError(`${key} cannot be "${data[key]}"`);
    result[key] = value;
  }
  return result;
}

function convert(text, field) {
  if (field.type !== "string") {
    const number = text ? Number(text) : NaN;
    if (field.type === "integer" && !Number.isInteger(number)) return undefined;
    return number >= field.minimum && !(number > field.maximum) ? number : undefined;
  }
  if (field.enum) return field.enum.find((choice) => choice === text.toLowerCase());
  if (field.gddType !== "color-rrggbb") return text;
  const [, digits] = text.toLowerCase().match(/^#?([0-9a-f]{3}|[0-9a-f]{6})$/) || [];
  return digits && `#${digits.length === 3 ? digits.replace(/./g, "$&$&") : digits}`;
}
