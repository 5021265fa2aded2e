// Drawing as plain descriptions, patched into the page. Text only ever becomes a text node, and
// elements that stay are kept, so that a redraw restarts no animation.
//
// The pages keep to ES2018 and import.meta, since playout systems embed old Chromiums.

const SVG = "http://www.w3.org/2000/svg";
const LEAST_PIXELS = 24; // that can be read on a television

/** An element: `h("span.name.fit", {key, style: {...}, onclick}, "text", [children])`. With `data-own`,
 * what is in it is left alone. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const first = children[0];
  const given = first && first.constructor === Object && !first.tag ? children.shift() : {};
  const attributes = { ...given, class: [...classes, given.class || ""].join(" ").trim() || null };
  const kept = children.flat(Infinity).filter((child) => child || child === 0);
  return { tag: tag || "div", selector, attributes, children: kept };
}

/**
 * Make `parent`'s children match. An element stays for as long as its selector and `key` do,
 * wherever it moves, and with it its focus, its scroll and any click that has begun on it.
 */
export function patch(parent, children) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    if (!spare.has(node.drawnAs)) spare.set(node.drawnAs, []);
    spare.get(node.drawnAs).push(node);
  }
  const nodes = children.map((child) => {
    const drawnAs = child.tag ? `${child.selector} ${child.attributes.key}` : "text";
    return (spare.get(drawnAs) || []).shift() || Object.assign(create(parent, child), { drawnAs });
  });
  for (const unused of spare.values()) for (const node of unused) node.remove();
  // Moving an element takes its focus away, so the others move around the one that has it.
  const focused = nodes.find((node) => node.contains(document.activeElement));
  let next = parent.firstChild;
  nodes.forEach((node, index) => {
    if (node === next || (node === focused && next)) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (children[index].tag) update(node, children[index]);
    else if (node.data !== String(children[index])) node.data = children[index];
  });
}

function create(parent, { tag }) {
  if (!tag) return document.createTextNode("");
  const drawing = tag === "svg" || parent.namespaceURI === SVG;
  return drawing ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, { attributes, children }) {
  const before = node.drawnWith || {};
  for (const name of Object.keys({ ...before, ...attributes })) {
    const value = attributes[name];
    if (name === "key" || value === before[name]) continue;
    if (name === "style") {
      for (const property in value) node.style.setProperty(property, value[property]);
    } else if (name.startsWith("on")) node[name] = value;
    else if (value === undefined || value === null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value);
    // Once a user has touched a field, its attribute no longer says what it shows.
    if (name === "value" && node.tagName === "INPUT") node.value = value;
    else if (name === "selected" || name === "checked") node[name] = Boolean(value);
  }
  node.drawnWith = attributes;
  if (!attributes["data-own"]) patch(node, children);
}

/** Shrink each `.fit` until its text fits. One that is still too long becomes `.crowded`. */
export function fit(root) {
  for (const node of root.querySelectorAll(".fit")) {
    node.style.fontSize = "";
    node.classList.remove("crowded");
    const share = node.clientWidth / node.scrollWidth;
    if (share < 1) {
      const size = parseFloat(getComputedStyle(node).fontSize);
      const fitting = Math.floor(size * share * 0.97);
      const least = Math.min(size, Math.max(size * 0.5, LEAST_PIXELS));
      node.style.fontSize = `${Math.max(fitting, least)}px`;
      node.classList.toggle("crowded", fitting < least);
    }
  }
}
