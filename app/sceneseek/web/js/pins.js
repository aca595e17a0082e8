// Choosing: the crop that each photo is shown with, and pinning it.
//
// A pin is a tag, which the library keeps. A crop is never stored there. One that has been moved or pinned is in the
// URL, and this browser also remembers the pinned ones, so that they outlast the search in which they were found.

import { call } from "./api.js";
import { asText } from "./boxes.js";
import { $, iconButton } from "./dom.js";
import { labels, setTag } from "./library.js";
import { toast } from "./messages.js";
import { current, go, numbers } from "./state.js";

const LINKED_CROPS = 1000; // that one URL carries
const field = $("#pin-tag");
const announce = () => dispatchEvent(new Event("pinschange"));

export const pinTag = () => field.value.trim() || "pinned";

/** The crops that are pinned under a tag. The hash in the key keeps a crop from being applied to another picture. */
const pinnedUnder = (tag) => JSON.parse(localStorage.getItem(`crops:${tag}`)) ?? {};
const keyOf = ({ id, sha256 }) => `${id}:${sha256.slice(0, 8)}`;

/** `box` is null for the whole photo, and undefined to forget it. */
function rememberPin(image, tag, box) {
  localStorage.setItem(`crops:${tag}`, JSON.stringify({ ...pinnedUnder(tag), [keyOf(image)]: box }));
}

const isOf = (image, entry) => entry.startsWith(`${image.id}:`);
const entryOf = (image, box) => `${image.id}:${asText(box)}`;
const cropInUrl = (image, state) => numbers(state.box.find((entry) => isOf(image, entry))?.split(":")[1]);

function putInUrl(image, box) {
  const { open, box: entries } = current();
  const others = entries.filter((entry) => !isOf(image, entry));
  go({ open, box: [...others, entryOf(image, box)] }, { replace: true });
}

/** The tag whose pinned crops are listed. With a shape, the cards have new crops instead. */
export const listedTag = (state) => (state.aspect ? undefined : state.tags);

/** The crop that a photo was pinned with, or null. Another browser knows it only from a link. */
export function pinnedCropOf(image, tag) {
  const box = pinnedUnder(tag)[keyOf(image)];
  return box === undefined ? cropInUrl(image, current()) : box;
}

/** This browser cannot tell whether such a photo was pinned whole or as a crop. */
export const isPinnedElsewhere = (image, tag) =>
  tag === pinTag() && !(keyOf(image) in pinnedUnder(tag)) && !cropInUrl(image, current());

/** The crop that a photo is shown with, or null. The URL's comes first, so that a link looks the same to everyone. */
export function cropOf(image) {
  const state = current();
  if (state.aspect) return cropInUrl(image, state) ?? image.box ?? null;
  return state.tags ? (cropInUrl(image, state) ?? pinnedCropOf(image, state.tags)) : null;
}

/** As `aria-pressed` takes it: "mixed" if the photo is pinned, but not as the crop that is shown. */
export function pinState(image, tag = pinTag()) {
  if (!image.tags.includes(tag)) return "false";
  const box = cropOf(image);
  return !box || asText(box) === asText(pinnedCropOf(image, tag)) ? "true" : "mixed";
}

/** A crop that is pinned stays pinned as it moves. */
export function moveCrop(image, box) {
  const tag = listedTag(current()) ?? pinTag();
  if (pinState(image, tag) === "true") rememberPin(image, tag, box);
  putInUrl(image, box);
  announce();
}

async function togglePin(image) {
  const tag = pinTag();
  const [state, box, earlier] = [pinState(image), cropOf(image), pinnedCropOf(image, tag)];
  if (box) putInUrl(image, box); // also when it is unpinned, so that it can be pinned again as it was
  if (state === "true") return setTag(image, tag, false);
  rememberPin(image, tag, box);
  if (state === "false") return setTag(image, tag, true);
  announce();
  toast(`This crop is now pinned in place of ${earlier ? "the earlier one" : "the whole photo"}.`, () => {
    rememberPin(image, tag, earlier);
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

async function tagged(tag) {
  const page = await call("GET", "images", { query: { tags: tag, order: "newest", limit: LINKED_CROPS } });
  return page.items;
}

/** Remembers the crops that a link to a tag brings, for the photos of which this browser has none. */
export async function keepLinkedCrops(state) {
  const tag = listedTag(state);
  if (!tag || !state.box.length) return;
  for (const image of await tagged(tag)) {
    const box = cropInUrl(image, state);
    if (box && pinnedUnder(tag)[keyOf(image)] === undefined) rememberPin(image, tag, box);
  }
}

/** Its URL has the crops, so that it can be sent to someone. */
$("#pinned").onclick = async () => {
  const tag = pinTag();
  const entries = (await tagged(tag)).flatMap((image) => {
    const box = pinnedCropOf(image, tag);
    return box ? [entryOf(image, box)] : [];
  });
  go({ tags: tag, box: entries }, { from: {} });
};

field.value = localStorage.getItem("pin-tag") ?? "pinned";
field.oninput = () => {
  localStorage.setItem("pin-tag", field.value);
  announce();
};
addEventListener("storage", announce); // another tab has pinned something
addEventListener("imagechange", ({ detail }) => {
  if (!detail.tags.includes(pinTag())) rememberPin(detail, pinTag(), undefined);
});
for (const event of ["labelschange", "pinschange"]) addEventListener(event, () => showPinned(current()));
