// Changes to images, and the labels in use.

import { call } from "./api.js";
import { $, el, iconButton, toast } from "./dom.js";

export const labels = { collections: {}, tags: {} };
export const pinTag = () => $("#pin-tag").value.trim() || "pinned";

export async function loadLabels() {
  Object.assign(labels, await call("GET", "labels"));
  $("#tag-names").replaceChildren(...Object.keys(labels.tags).map((value) => el("option", { value })));
  dispatchEvent(new Event("labelschange"));
}

/** Updates `image` in place, and tells whatever shows it. */
async function change(image, ...request) {
  Object.assign(image, await call(...request));
  dispatchEvent(new CustomEvent("imagechange", { detail: image }));
}

export async function setTag(image, tag, on) {
  await change(image, "PATCH", `images/${image.id}`, { json: { [on ? "add_tags" : "remove_tags"]: [tag] } });
  await loadLabels();
}

export const restore = (image) => change(image, "POST", `images/${image.id}/restore`);

export async function remove(image) {
  await change(image, "DELETE", `images/${image.id}`);
  toast("Removed from the library. The file is not touched.", () => restore(image));
  $("#toast button").focus();
}

export function pinButton(image) {
  const pinned = () => image.tags.includes(pinTag());
  const button = iconButton("pin", "Pin", () => setTag(image, pinTag(), !pinned()), "pin writer");
  button.setAttribute("aria-pressed", pinned());
  return button;
}

$("#pin-tag").value = localStorage.getItem("pin-tag") ?? "pinned";
$("#pin-tag").addEventListener("input", ({ target }) => localStorage.setItem("pin-tag", target.value));
