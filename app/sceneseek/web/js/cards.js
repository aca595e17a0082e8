// One photo in a grid.

import { call, thumbnailOf } from "./api.js";
import { $, el, iconButton, oneAtATime } from "./dom.js";
import { pinButton, pinTag, remove, restore } from "./library.js";
import { current, go, isSearch, searchBy, vote } from "./state.js";

const SAME_WORDS = [
  [0.97, "Same"],
  [0.7, "Almost the same"],
];
const WORDS = [
  [0.4, "Very close"],
  [0.25, "Close"],
  [0.12, "Similar"],
  [-1, "Loose"],
];
const byTouch = matchMedia("(pointer: coarse)");
const shown = new WeakMap(); // each card's image, and how to bring the card up to date

/** No photo is the same as a painted frame, which has no PCD. */
export function closenessWord({ closeness, pcd }) {
  const words = pcd == null ? WORDS : [...SAME_WORDS, ...WORDS];
  return words.find(([least]) => closeness >= least)[1];
}

export const allCards = () => [...document.querySelectorAll(".card")].map((node) => ({ node, ...shown.get(node) }));
export const cardOf = (id) => allCards().find(({ image }) => `${image.id}` === `${id}`);
export const shownImages = () => allCards().flatMap(({ image }) => (image.state === "present" ? [image] : []));

/** + and −, where there is a search to steer. */
export function voteButtons(image) {
  const state = current();
  return [
    isSearch(state) && iconButton("like", "Also like this", () => vote("like", image.id)),
    state.id && !state.view && iconButton("unlike", "Not like this", () => vote("unlike", image.id)),
  ].filter(Boolean);
}

/** With `review`, the card has the file's folder and size, and a button to remove or restore it. */
export function card(image, review = false) {
  const present = () => image.state === "present";
  const open = () => go({ open: image.id });
  const pin = pinButton(image);
  const toggle = el("button", { class: "writer", onclick: oneAtATime(() => (present() ? remove : restore)(image)) });
  const photo = el(
    "button",
    {
      class: "photo",
      "aria-label": `${byTouch.matches ? "Open" : "Find photos like"} ${image.name}`,
      onclick: byTouch.matches ? open : () => searchBy(image.id),
    },
    el("img", { src: thumbnailOf(image), alt: "", loading: "lazy", decoding: "async" }),
  );
  const caption = el(
    "button",
    { class: "caption", title: `Details of ${image.name}`, onclick: open },
    el("span", { class: "name" }, image.name.split("/").at(-1)),
    image.closeness != null &&
      el(
        "span",
        { class: "closeness" },
        el("span", { class: "word" }, `${closenessWord(image)} · `),
        `${Math.round(100 * image.closeness)}%`,
      ),
  );
  const folder = (image.path ?? `Uploads/${image.name}`).replace(/[\\/][^\\/]*$/, "");
  const node = el(
    "li",
    { class: "card", style: { "--ratio": Math.min(Math.max(image.width / image.height, 0.4), 5) } },
    photo,
    el(
      "div",
      { class: "badges" },
      image.mirrored && el("span", {}, "Mirrored"),
      image.offline && el("span", {}, "Offline"),
      stack(image),
    ),
    !review && el("div", { class: "actions" }, voteButtons(image), pin),
    caption,
    review && el("p", { class: "folder muted" }, folder),
    review && el("div", { class: "under" }, el("span", { class: "muted" }, `${image.width} × ${image.height}`), toggle),
  );

  function update() {
    pin.setAttribute("aria-pressed", image.tags.includes(pinTag()));
    toggle.textContent = present() ? "Remove" : "Restore";
    photo.disabled = caption.disabled = pin.disabled = !present();
    node.classList.toggle("gone", !present() && current().view !== "removed");
  }
  update();
  shown.set(node, { image, update });
  return node;
}

/** Unfolds a result's near-duplicates beside it, two dozen at a time. Any that have gone are passed over. */
function stack({ duplicates = [] }) {
  const folded = [...duplicates];
  const unlessGone = (error) => (error.status === 404 ? [] : Promise.reject(error));
  let last;
  async function unfold() {
    const images = await Promise.all(folded.slice(0, 24).map((id) => call("GET", `images/${id}`).catch(unlessGone)));
    const cards = images.flat().map((image) => card({ ...image, unfolded: true }));
    folded.splice(0, 24);
    (last ?? button.closest(".card")).after(...cards);
    last = cards.at(-1) ?? last;
    button.textContent = `+${folded.length} alike`;
    button.hidden = !folded.length;
    cards[0]?.querySelector("button").focus();
  }
  const button = el(
    "button",
    { title: "Show the near-duplicates", onclick: oneAtATime(unfold) },
    `+${folded.length} alike`,
  );
  return folded.length > 0 && button;
}

addEventListener("imagechange", ({ detail }) => {
  for (const { image, update } of allCards()) {
    if (image.id !== detail.id) continue;
    Object.assign(image, { state: detail.state, tags: detail.tags });
    update();
  }
});
$("#pin-tag").addEventListener("input", () => {
  for (const { update } of allCards()) update();
});
