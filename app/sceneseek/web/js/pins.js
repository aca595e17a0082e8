// Choosing: the crop that each photo is shown with, and pinning it.
//
// A pin is a tag, which the library keeps. A crop is never stored there. One that has been moved or pinned is in the
// URL, and this browser also remembers the pinned ones, so that they outlast the search in which they were found.

import { asText } from "./boxes.js";
import { $, iconButton } from "./dom.js";
import { labels, setTag } from "./library.js";
import { toast } from "./messages.js";
import { current, go, numbers } from "./state.js";

const field = $("#pin-tag");
const announce = () => dispatchEvent(new Event("pinschange"));

export const pinTag = () => field.value.trim() || "pinned";

/** The crops that are pinned under a tag. The hash in the key keeps a crop from being applied to another picture. */
const pinnedUnder = (tag) => JSON.parse(localStorage.getItem(`crops:${tag}`)) ?? {};
const keyOf = ({ id, sha256 }) => `${id}:${sha256.slice(0, 8)}`;

/** `box` is null for the whole photo, and undefined to forget it. */
function rememberPin(image, box) {
  localStorage.setItem(`crops:${pinTag()}`, JSON.stringify({ ...pinnedUnder(pinTag()), [keyOf(image)]: box }));
}

const isOf = (image, entry) => entry.startsWith(`${image.id}:`);
const cropInUrl = (image, state) => numbers(state.box.find((entry) => isOf(image, entry))?.split(":")[1]);

function putInUrl(image, box) {
  const { open, box: entries } = current();
  const others = entries.filter((entry) => !isOf(image, entry));
  go({ open, box: box ? [...others, `${image.id}:${asText(box)}`] : others }, { replace: true });
}

/** The crop that a photo was pinned with, or null. Another browser knows it only from a link. */
export function pinnedCropOf(image, tag) {
  const box = pinnedUnder(tag)[keyOf(image)];
  return box === undefined ? cropInUrl(image, current()) : box;
}

/** The crop that a photo is shown with, or null. Under a tag, and without a shape, that is the one that was pinned. */
export function cropOf(image) {
  const state = current();
  if (state.aspect) return cropInUrl(image, state) ?? image.box ?? null;
  return state.tags ? pinnedCropOf(image, state.tags) : null;
}

/** As `aria-pressed` takes it: "mixed" if the photo is pinned, but not as the crop that is shown. */
export function pinState(image) {
  if (!image.tags.includes(pinTag())) return "false";
  const box = cropOf(image);
  return !box || asText(box) === asText(pinnedCropOf(image, pinTag())) ? "true" : "mixed";
}

/** A crop that is pinned stays pinned as it moves. */
export function moveCrop(image, box) {
  if (pinState(image) === "true") rememberPin(image, box);
  putInUrl(image, box);
  announce();
}

async function togglePin(image) {
  const [state, box, earlier] = [pinState(image), cropOf(image), pinnedCropOf(image, pinTag())];
  if (state === "true") return setTag(image, pinTag(), false);
  rememberPin(image, box);
  if (box) putInUrl(image, box);
  if (state === "false") return setTag(image, pinTag(), true);
  announce();
  toast(`This crop is now pinned in place of ${earlier ? "the earlier one" : "the whole photo"}.`, () => {
    rememberPin(image, earlier);
    announce();
  });
}

export function pinButton(image) {
  const button = iconButton("pin", "Pin", () => togglePin(image), "pin writer");
  showPin(button, image);
  return button;
}

export function showPin(button, image) {
  button.ariaPressed = pinState(image);
  button.title = button.ariaPressed === "mixed" ? "Pinned, but not as this crop. Pin this one instead" : "Pin";
}

export function showPinned(state) {
  const count = labels.tags[pinTag()];
  $("#pinned").hidden = !count || Boolean(state.view) || state.tags === pinTag();
  $("#pinned .count").textContent = count?.toLocaleString();
}

/** Its URL has all the crops, so that it can be sent to someone. */
$("#pinned").onclick = () => {
  const crops = Object.entries(pinnedUnder(pinTag())).filter(([, box]) => box);
  const own = crops.map(([key, box]) => `${key.split(":")[0]}:${asText(box)}`);
  go({ tags: pinTag(), box: own.length ? own : current().box }, { from: {} });
};

field.value = localStorage.getItem("pin-tag") ?? "pinned";
field.oninput = () => {
  localStorage.setItem("pin-tag", field.value);
  announce();
};
addEventListener("storage", announce); // another tab has pinned something
addEventListener("imagechange", ({ detail }) => {
  if (!detail.tags.includes(pinTag())) rememberPin(detail, undefined);
});
for (const event of ["labelschange", "pinschange"]) addEventListener(event, () => showPinned(current()));
