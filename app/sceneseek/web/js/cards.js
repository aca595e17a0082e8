// One photo in a grid. A card holds the latest record of its image, and is redrawn from that whenever it changes.

import { thumbnailOf } from "./api.js";
import { WHOLE, asText, aspectOf, carriedOver, wholeAround } from "./boxes.js";
import { $, clamp, el, iconButton, oneAtATime, styleOver, setStyle } from "./dom.js";
import { recordOf, remove, restore } from "./library.js";
import { cropOf, pinButton, showPin } from "./pins.js";
import { current, go, isSearch, searchLike, vote } from "./state.js";

const SAME_WORDS = [
  [0.97, "Same"],
  [0.7, "Almost the same"],
];
const CLOSENESS_WORDS = [
  [0.4, "Very close"],
  [0.25, "Close"],
  [0.12, "Similar"],
  [-1, "Loose"],
];
const UNFOLDED_AT_ONCE = 24;
const byTouch = matchMedia("(pointer: coarse)");
const shown = new WeakMap(); // each card's image, and how to redraw and unfold it

/** Names a closeness. The match with a painted frame, which has no PCD, is never called "Same". */
export function closenessWord({ closeness, pcd }) {
  const words = pcd == null ? CLOSENESS_WORDS : [...SAME_WORDS, ...CLOSENESS_WORDS];
  return words.find(([least]) => closeness >= least)[1];
}

export const allCards = () => [...document.querySelectorAll(".card")].map((node) => ({ node, ...shown.get(node) }));
export const shownImages = () => allCards().flatMap(({ image }) => (image.state === "present" ? [image] : []));

export function cardOf(id) {
  const node = $(`.card[data-id="${Number(id)}"]`);
  return node && { node, ...shown.get(node) };
}

export function updateCards(records) {
  const byId = new Map(records.map((record) => [record.id, record]));
  for (const { image, redraw } of allCards()) {
    if (!byId.has(image.id)) continue;
    Object.assign(image, byId.get(image.id));
    redraw();
  }
}

/** Makes the buttons + and −, if there is a search for them to steer. */
export function voteButtons(image) {
  const state = current();
  return [
    isSearch(state) && iconButton("like", "Also like this", () => vote("like", image.id, asText(cropOf(image)))),
    state.id && !state.view && iconButton("unlike", "Not like this", () => vote("unlike", image.id)),
  ].filter(Boolean);
}

/** Makes a card. With `review`, it has the file's folder and size, and a button to remove or restore it. */
export function card(image, review = false) {
  const isPresent = () => image.state === "present";
  const open = () => go({ open: image.id });
  const opens = byTouch.matches || Boolean(cropOf(image)); // a crop is an answer, to be adjusted and taken away
  const picture = el("img", { alt: "", loading: "lazy", decoding: "async" });
  const photo = el("button", { class: "photo", onclick: opens ? open : () => searchLike(image) }, picture);
  const [name, closeness] = [el("span", { class: "name" }), el("span", { class: "closeness" })];
  const caption = el("button", { class: "caption", onclick: open }, name, image.closeness != null && closeness);
  const [mirrored, offline] = [el("span", {}, "Mirrored"), el("span", {}, "Offline")];
  const alike = el("button", { title: "Show the near-duplicates", onclick: oneAtATime(() => unfold()) });
  const pin = pinButton(image);
  const [folder, size] = [el("p", { class: "folder muted" }), el("span", { class: "muted" })];
  const toggle = el("button", { class: "writer", onclick: oneAtATime(() => (isPresent() ? remove : restore)(image)) });
  const node = el(
    "li",
    { class: "card", "data-id": image.id },
    el("div", { class: "face" }, photo, el("div", { class: "badges" }, mirrored, offline, alike)),
    !review && el("div", { class: "actions" }, voteButtons(image), pin),
    caption,
    review && [folder, el("div", { class: "under" }, size, toggle)],
  );
  const unfolded = new Set(); // ids
  const folded = () => (image.duplicates ?? []).filter((id) => !unfolded.has(id));

  function redraw() {
    const box = cropOf(image);
    setStyle(node, { "--ratio": box ? aspectOf(box, image) : clamp(image.width / image.height, 0.4, 5) });
    setStyle(picture, styleOver(wholeAround(box ?? WHOLE)));
    if (picture.getAttribute("src") !== thumbnailOf(image)) picture.src = thumbnailOf(image);
    photo.ariaLabel = `${opens ? "Open" : "Find photos like"} ${image.name}`;
    caption.title = `Details of ${image.name}`;
    name.textContent = image.name.split("/").at(-1);
    if (image.closeness != null) {
      const word = el("span", { class: "word" }, `${closenessWord(image)} · `);
      closeness.replaceChildren(word, `${Math.round(100 * image.closeness)}%`);
    }
    mirrored.hidden = !image.mirrored;
    offline.hidden = !image.offline;
    alike.hidden = !folded().length;
    alike.textContent = `+${folded().length} alike`;
    showPin(pin, image);
    folder.textContent = (image.path ?? `Uploads/${image.name}`).replace(/[\\/][^\\/]*$/, "");
    size.textContent = `${image.width} × ${image.height}`;
    toggle.textContent = isPresent() ? "Remove" : "Restore";
    photo.disabled = caption.disabled = pin.disabled = !isPresent();
    node.classList.toggle("gone", !isPresent() && current().view !== "removed");
  }

  /** Puts some of the near-duplicates beside the card, starting with `first`. They take its crop and its flip. */
  async function unfold(first = folded()[0]) {
    const ids = [...new Set([first, ...folded()])].slice(0, UNFOLDED_AT_ONCE);
    const records = (await stillPresent(ids)).filter(({ id }) => !cardOf(id));
    const cards = records.map((record) => {
      const box = image.box && carriedOver(image.box, image, record);
      return card({ ...record, leader: image, mirrored: image.mirrored, box });
    });
    const last = allCards().findLast((other) => other.image.leader === image)?.node ?? node;
    last.after(...cards);
    for (const id of ids) unfolded.add(id);
    redraw();
    cards[0]?.querySelector("button").focus({ preventScroll: true });
  }

  redraw();
  shown.set(node, { image, redraw, unfold });
  return node;
}

async function stillPresent(ids) {
  const unlessGone = (error) => (error.status === 404 ? [] : Promise.reject(error));
  return (await Promise.all(ids.map((id) => recordOf(id).catch(unlessGone)))).flat();
}

addEventListener("imagechange", ({ detail }) => updateCards([detail]));
addEventListener("pinschange", () => {
  for (const { redraw } of allCards()) redraw();
});
// The listing's own answers have no records of unfolded photos.
addEventListener("librarychange", async () => {
  const ids = shownImages().flatMap(({ id, leader }) => (leader ? [id] : []));
  updateCards(await stillPresent(ids));
});
