// Elements are built from nodes and never from HTML, so that names and metadata stay text.

export const $ = (selector) => document.querySelector(selector);

const SVG_TAGS = ["svg", "use", "line"];

/** `on…` keys are listeners, `style` is an object, and children that are false or empty are left out. */
export function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(node, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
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
export const over = ([x0, y0, x1, y1]) => ({
  left: percent(x0),
  top: percent(y0),
  width: percent(x1 - x0),
  height: percent(y1 - y0),
});

export const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

let fading;

export function toast(message, undo) {
  const box = $("#toast");
  const close = () => box.hidePopover();
  close(); // showing it again puts it above any dialog
  const onclick = () => {
    close();
    return undo();
  };
  box.replaceChildren(message, undo ? el("button", { onclick, title: "Ctrl+Z" }, "Undo") : "");
  box.showPopover();
  clearInterval(fading);
  fading = setInterval(() => box.matches(":hover, :focus-within") || close(), 7000);
}

addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "z" && (ctrlKey || metaKey) && !target.matches("input")) $("#toast:popover-open button")?.click();
});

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

export const reasons = (files) =>
  files.map(({ name, reason }) => el("li", {}, el("strong", {}, name), el("span", { class: "muted" }, reason)));
