// One graphic as a page of its own, set up by its URL and driven by CasparCG's template calls.

// CasparCG makes its calls as soon as the page has loaded, which a dynamic import would miss.
import { GRAPHICS } from "../graphics/all.js";

const name = location.pathname.split("/").pop();
const search = new URLSearchParams(location.search);
const query = Object.create(null);
for (const key of search.keys()) {
  const values = [...new Set(search.getAll(key))];
  query[key] = values.length > 1 ? values : values[0]; // a list is refused
}
const { autoplay = window.caspar ? "0" : "1", ...given } = query;

customElements.define(
  "rinkcast-graphic",
  GRAPHICS.find((kind) => kind.prototype.overlay === name),
);
const graphic = document.body.appendChild(document.createElement("rinkcast-graphic"));
// The page's own gateway is the only one, whatever a link or a template's data may say.
const gateway = new URL("..", location.href).href;
const loaded = graphic.load({ data: { ...given, gateway }, ownPage: true });

// Whatever is drawn goes on air, so faults go to the console, which CasparCG logs.
function report(result) {
  if (result.statusCode !== 200) console.error(`rinkcast: ${result.statusMessage}`);
}

/** CasparCG's template data: nothing, JSON, or its XML of `componentData` elements. */
function templateData(text = "") {
  if (!text.trim().startsWith("<")) {
    const data = JSON.parse(text.trim() || "{}");
    if (!data || Object.getPrototypeOf(data) !== Object.prototype)
      throw new SyntaxError("the template data is no object");
    return data;
  }
  const xml = new DOMParser().parseFromString(text.trim(), "text/xml");
  if (xml.querySelector("parsererror")) throw new SyntaxError("the template data is not XML");
  const data = {};
  for (const field of xml.querySelectorAll("componentData")) {
    data[field.getAttribute("id")] = field.querySelector("data").getAttribute("value");
  }
  return data;
}

async function update(text) {
  try {
    return await graphic.updateAction({ data: { ...templateData(text), gateway } });
  } catch (error) {
    return graphic.refuse(error.message);
  }
}

const when = (action) => (text) => loaded.then(() => action(text)).then(report);
window.play = when(() => graphic.playAction({ goto: 0 }));
window.next = when(() => graphic.playAction());
window.stop = when(() => graphic.stopAction());
window.update = when(update);

loaded.then(report);
if (autoplay === "1") window.play();
else if (autoplay !== "0") report({ statusMessage: `autoplay is 0 or 1, not ${autoplay}` });
