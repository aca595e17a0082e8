// Pinning a photo gives it a tag, which the reader chooses in the menu.

import { $, iconButton } from "./dom.js";
import { setTag } from "./library.js";

const field = $("#pin-tag");

export const pinTag = () => field.value.trim() || "pinned";
export const isPinned = (image) => image.tags.includes(pinTag());

export function pinButton(image) {
  const button = iconButton("pin", "Pin", () => setTag(image, pinTag(), !isPinned(image)), "pin writer");
  button.ariaPressed = isPinned(image);
  return button;
}

field.value = localStorage.getItem("pin-tag") ?? "pinned";
field.oninput = () => {
  localStorage.setItem("pin-tag", field.value);
  dispatchEvent(new Event("pinschange"));
};
