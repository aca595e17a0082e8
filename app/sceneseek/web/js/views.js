// What the listing can show. A view yields its items a page at a time, draws each, and names the images in each.

import { activityView } from "./activity.js";
import { call } from "./api.js";
import { card } from "./cards.js";
import { el, plural } from "./dom.js";
import { filterFields, isSearch, searchFields } from "./state.js";

const PAGE = 40;
const ENCODED_PAGE = 25; // where the crop of each result has to be encoded
const MAX_RESULTS = 1000;
const NO_PHOTOS = ["No photos yet", "Add some here, or run “sceneseek index FOLDER” on the server."];

const photos = (review) => ({
  list: { class: "grid" },
  draw: (image) => card(image, review),
  imagesOf: (image) => [image],
});

export function viewOf(state) {
  if (state.view === "activity") return activityView;
  if (state.view === "duplicates") {
    return {
      name: "duplicates",
      title: "Near-duplicates",
      list: { class: "groups" },
      pages: duplicates,
      draw: group,
      imagesOf: (images) => images,
      empty: ["No duplicates to review", "“Find duplicates” looks for resized, recompressed and regraded copies."],
    };
  }
  if (state.view === "removed") {
    return {
      ...photos(true),
      name: "removed",
      title: "Removed",
      pages: (signal) => browse({ state: "deleted" }, 2 * PAGE, signal),
      empty: ["Nothing has been removed", "Photos that you remove wait here until you purge them."],
    };
  }
  if (isSearch(state)) {
    return {
      ...photos(false),
      name: "results",
      title: titleOf(state),
      list: { class: state.aspect ? "grid framed" : "grid" },
      pages: (signal) => results(state, state.id && state.aspect ? ENCODED_PAGE : PAGE, signal),
      pagesByOffset: true,
      ending: ({ length }) => length >= MAX_RESULTS && "A search ends at 1,000 results. Narrow it to see others.",
      empty: state.id ? ["No other photos yet", NO_PHOTOS[1]] : NO_PHOTOS,
    };
  }
  return {
    ...photos(false),
    name: "library",
    title: state.keyword ? `“${state.keyword}”` : state.tags ? `Tagged “${state.tags}”` : "Library",
    pages: (signal) => browse(filterFields(state), 2 * PAGE, signal),
    empty: NO_PHOTOS,
  };
}

function titleOf({ id, paint, text, aspect, colour }) {
  if (text) return id || paint ? `“${text}”, composed like this` : `“${text}”`;
  if (id || paint) return aspect ? "Crops composed like this" : "Composed like this";
  return colour ? "The most of this colour first" : "Photos that suit this shape";
}

export async function findsAny(state, signal) {
  const pages = isSearch(state) ? results(state, 1, signal) : browse(filterFields(state), 1, signal);
  return (await pages.next()).value.items.length > 0;
}

async function* results(state, k, signal) {
  const fields = await searchFields(state);
  for (let offset = 0; offset !== null;) {
    const page = await call("POST", "search", { form: { ...fields, k, offset }, signal });
    offset = page.next_offset;
    yield { items: page.results, last: offset === null };
  }
}

async function* browse(filters, limit, signal) {
  for (let cursor; cursor !== null;) {
    const page = await call("GET", "images", { query: { ...filters, order: "newest", limit, cursor }, signal });
    cursor = page.next;
    yield { items: page.items, last: cursor === null };
  }
}

async function* duplicates(signal) {
  for (let cursor; cursor !== null;) {
    const page = await call("GET", "duplicates", { query: { limit: 20, cursor }, signal });
    cursor = page.next;
    yield { items: page.groups, last: cursor === null };
  }
}

function group(images) {
  const largestFirst = images.toSorted((a, b) => b.width * b.height - a.width * a.height || b.bytes - a.bytes);
  const cards = largestFirst.map((image) => card(image, true));
  return el(
    "li",
    { class: "group" },
    el("h3", {}, plural(images.length, "version")),
    el("ul", { class: "grid" }, cards),
  );
}
