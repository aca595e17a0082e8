// What the listing can show. A view yields its items a page at a time, draws each, and names the images in each.

import { activityView } from "./activity.js";
import { call } from "./api.js";
import { card } from "./cards.js";
import { el, plural } from "./dom.js";
import { filterFields, isSearch, searchFields } from "./state.js";

const PAGE = 40;
const NO_MATCH = ["No photos match", "Loosen the search, or clear the filters."];
const NO_PHOTOS = ["No photos yet", "Add some here, or run “sceneseek index FOLDER” on the server."];

const photos = (review) => ({ list: "grid", draw: (image) => card(image, review), imagesOf: (image) => [image] });

export function viewOf(state) {
  const narrowed = state.text || Object.values(filterFields(state)).some(Boolean);
  if (state.view === "activity") return activityView;
  if (state.view === "duplicates") {
    return {
      name: "duplicates",
      title: "Near-duplicates",
      list: "groups",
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
      pages: (signal) => browse({ state: "deleted" }, signal),
      empty: ["Nothing has been removed", "Photos that you remove wait here until you purge them."],
    };
  }
  if (isSearch(state)) {
    const framed = state.id || state.paint;
    return {
      ...photos(false),
      name: "results",
      title: state.text ? `“${state.text}”${framed ? ", composed like this" : ""}` : "Composed like this",
      pages: (signal) => results(state, signal),
      empty: narrowed ? NO_MATCH : ["No other photos yet", NO_PHOTOS[1]],
    };
  }
  return {
    ...photos(false),
    name: "library",
    title: state.keyword ? `“${state.keyword}”` : state.tags ? `Tagged “${state.tags}”` : "Library",
    pages: (signal) => browse(filterFields(state), signal),
    empty: narrowed ? NO_MATCH : NO_PHOTOS,
  };
}

async function* results(state, signal) {
  const fields = await searchFields(state);
  for (let offset = 0; offset !== null; ) {
    const page = await call("POST", "search", { form: { ...fields, k: PAGE, offset }, signal });
    yield page.results;
    offset = page.next_offset;
  }
}

async function* browse(filters, signal) {
  for (let cursor; cursor !== null; ) {
    const page = await call("GET", "images", {
      query: { ...filters, order: "newest", limit: 2 * PAGE, cursor },
      signal,
    });
    yield page.items;
    cursor = page.next;
  }
}

async function* duplicates(signal) {
  for (let cursor; cursor !== null; ) {
    const page = await call("GET", "duplicates", { query: { limit: 20, cursor }, signal });
    yield page.groups;
    cursor = page.next;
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
