// Elements are built from nodes and never from HTML, so that names and metadata stay text.

export const $ = (selector) => document.querySelector(selector);

const SVG_TAGS = ["svg", "use", "line"];

/** Makes an element. `on…` keys are listeners, `style` is an object, and false or empty children are left out. */
export function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(node, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

export function setStyle(node, style) {
  for (const [property, value] of Object.entries(style)) node.style.setProperty(property, value);
}

export function iconButton(icon, label, onclick, extra = "") {
  return el(
    "button",
    { class: `icon ${extra}`, title: label, "aria-label": label, onclick },
    el("svg", {}, el("use", { href: `#icon-${icon}` })),
  );
}

const percent = (share) => `${100 * share}%`;

/** The style that puts an element over part of its parent. */
export const styleOver = ([x0, y0, x1, y1]) => ({
  left: percent(x0),
  top: percent(y0),
  width: percent(x1 - x0),
  height: percent(y1 - y0),
});

/** Where a pointer is, in shares of an element's width and height. */
export function pointIn(node, { clientX, clientY }) {
  const { left, top, width, height } = node.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** Replaces an element's children, and keeps the focus at the same place among them. */
export function refill(parent, children) {
  const focused = [...parent.children].findIndex((child) => child.contains(document.activeElement));
  parent.replaceChildren(...children);
  if (focused >= 0) (parent.children[focused] ?? parent.lastChild)?.focus({ preventScroll: true });
}

const shownValues = new WeakMap();

/** Shows a value of the URL in a field. What has been typed there stays until that value changes. */
export function showValue(field, value) {
  if (shownValues.get(field) !== value && field.value !== value) field.value = value;
  shownValues.set(field, value);
}

/** Gives the promise that `answers` has for a key, or else a new one from `ask`. One that fails is forgotten. */
export function cached(answers, key, ask) {
  if (!answers.has(key)) {
    answers.set(key, ask());
    answers.get(key).catch(() => answers.delete(key));
  }
  return answers.get(key);
}

/** Makes an action that ignores further calls until it has ended. */
export function oneAtATime(action) {
  let running;
  return (...given) => {
    running ??= Promise.resolve(action(...given)).finally(() => (running = null));
    return running;
  };
}

// The second click of a double click would repeat an action, or land on whatever the first has put in its place.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button:not(.repeats), a")) return;
    event.stopPropagation();
    event.preventDefault();
  },
  { capture: true },
);

export const reasonItems = (files) =>
  files.map(({ name, reason }) => el("li", {}, el("strong", {}, name), el("span", { class: "muted" }, reason)));
