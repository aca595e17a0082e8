// Shows toasts, and keeps them and the notice of an outage above any open dialog.

import { $, el } from "./dom.js";

const messages = $("#messages");
const box = $("#toast");
let fading;

export function toast(message, undo) {
  const close = () => (box.hidden = true);
  const onclick = () => {
    close();
    return undo();
  };
  box.replaceChildren(message, undo ? el("button", { onclick, title: "Ctrl+Z" }, "Undo") : "");
  box.hidden = false;
  clearInterval(fading);
  fading = setInterval(() => box.matches(":hover, :focus-within") || close(), 7000);
}

addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "z" && (ctrlKey || metaKey) && !target.matches("input")) $("#toast:not([hidden]) button")?.click();
});

// An open dialog covers all else and makes it inert, so the messages move into it.
new MutationObserver(() => {
  const host = $("dialog[open]") ?? document.body;
  if (messages.parentNode !== host) host.append(messages);
}).observe(document.body, { subtree: true, attributeFilter: ["open"] });
