// The page's state: the view, the search and the open photo. It all lives in the URL, so Back and reloading work.

import { encodeFields } from "./api.js";
import { toast } from "./messages.js";
import { fileOf, isUpload, keep } from "./uploaded_examples.js";

export const FILTERS = [
  "collection",
  "tags",
  "not_tags",
  "root",
  "folder",
  "colour",
  "monochrome",
  "orientation",
  "min_width",
  "min_height",
  "min_rating",
  "taken_from",
  "taken_to",
  "key",
  "value",
];
export const NO_EXAMPLES = { id: null, like: [], unlike: [], crop: null, mask: null };
const MAX_EXAMPLES = 16;
const MAX_ASPECT = 10;
const SEARCH_FIELDS = ["id", "paint", "text", "aspect", "colour"]; // any one of which makes a search
const LISTS = ["like", "unlike", "box"];

const matching = (pattern) => (text) => pattern.test(text);
const isId = matching(/^\d{1,15}$/);
const isExample = matching(/^(\d{1,15}|u\w+)$/);
const isCount = matching(/^\d{1,9}$/);
const isFlag = matching(/^(true|false)$/);
const isDay = (text) => /^[1-9]\d{3}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text);
const isShare = (text) => /^[\d.]+$/.test(text) && Number(text) <= 1;

/** The number that a shape such as `3:1` or `1.91` stands for. Undefined unless it is within the limits. */
export function ratioIn(aspect) {
  const [, width, height = 1] = /^(\d*\.?\d+)(?::(\d*\.?\d+))?$/.exec(aspect) ?? [];
  const ratio = width / height;
  return ratio >= 1 / MAX_ASPECT && ratio <= MAX_ASPECT ? ratio : undefined;
}

function isBox(text) {
  const [x0, y0, x1, y1, extra] = text.split(",").map(Number);
  return text.split(",").every(isShare) && x0 < x1 && y0 < y1 && extra === undefined;
}

/** What a value in the URL must look like. Those that are not listed are free text. */
const CHECKS = new Map(
  Object.entries({
    view: matching(/^(activity|duplicates|removed)$/),
    open: isId,
    show: matching(/^(wipe|why)$/),
    box: (text) => /^\d+:[^:]*$/.test(text) && isBox(text.split(":")[1]),
    aspect: (text) => text === "query" || ratioIn(text),
    id: isExample,
    like: isExample,
    unlike: isExample,
    crop: isBox,
    mask: (text) => text.split(",").every((cell) => isCount(cell) && Number(cell) < 36),
    paint: matching(/^(?!\.+$)[sekg.]{36}$/),
    weight: isShare,
    mirror: isFlag,
    collapse: isFlag,
    different_subject: isFlag,
    root: isId,
    colour: matching(/^#?[0-9a-f]{6}$/i),
    monochrome: isFlag,
    orientation: matching(/^(landscape|portrait|square)$/),
    min_width: isCount,
    min_height: isCount,
    min_rating: matching(/^[0-5]$/),
    taken_from: isDay,
    taken_to: isDay,
  }),
);
const isValid = ([name, value]) => !CHECKS.has(name) || CHECKS.get(name)(value);
const inUrl = () => [...new URLSearchParams(location.search)].filter(([, value]) => value);

/** The names of the values in the URL that make no sense, and that `current` leaves out. */
export const malformed = () => inUrl().flatMap((entry) => (isValid(entry) ? [] : [entry[0]]));

/**
 * Reads the state from the URL.
 * `id` is the main example, and `like` and `unlike` list others. Each is an image's id, or an upload's token.
 * `open` is the photo in the detail view, and `show` how it is compared. `box` lists crops as `id:x0,y0,x1,y1`.
 */
export function current() {
  const url = new URLSearchParams(inUrl().filter(isValid));
  if (url.get("aspect") === "query" && !url.has("id")) url.delete("aspect");
  const { mode, ...fields } = Object.fromEntries(url);
  const weight = { layout: "0", structure: "1" }[mode] ?? fields.weight;
  return { ...fields, weight, ...Object.fromEntries(LISTS.map((name) => [name, url.getAll(name)])) };
}

function urlOf(state) {
  const query = `${encodeFields(state, new URLSearchParams())}`.replaceAll("%2C", ",").replaceAll("%3A", ":");
  return query ? `./?${query}` : "./";
}

/** Two states show the same listing if this is equal for both. */
export const listingOf = (state) => urlOf({ ...state, open: null, show: null, box: [] });

/** Changes the state. The open photo closes unless `open` is given. With `replace`, the history gets no new entry. */
export function go(changes, { from = current(), replace = false } = {}) {
  const state = { ...from, open: null, ...changes };
  const isSameListing = listingOf(state) === listingOf(current());
  // A new search with a shape finds its own crops. Those that a link has under a tag stay while the tag does.
  const keepsCrops = isSameListing || (state.tags === from.tags && !state.aspect && !from.aspect);
  if (!keepsCrops) state.box = changes.box ?? [];
  if (!state.open) state.show = null;
  if (urlOf(state) === urlOf(current())) return;
  dispatchEvent(new Event("leaving"));
  const place = isSameListing ? history.state : null;
  if (replace) history.replaceState(place, "", urlOf(state));
  else history.pushState(state.open ? { ...place, opened: true } : null, "", urlOf(state));
  announce();
}

let previous = current();

function announce() {
  previous = current();
  dispatchEvent(new Event("statechange"));
}

// Going back from an open photo closes it, and leaves its crop as it was moved.
addEventListener("popstate", () => {
  if (listingOf(current()) === listingOf(previous))
    history.replaceState(history.state, "", urlOf({ ...current(), box: previous.box }));
  announce();
});

/** Gives a function like `go`, all of whose changes make one entry in the history. */
export function gesture() {
  let replace = false;
  return (changes) => {
    const before = location.href;
    go(changes, { replace });
    replace ||= location.href !== before;
  };
}

/** Searches for photos like one in the library, or a crop of it. That replaces any phrase and paint. Filters stay. */
export function searchLike(image, crop) {
  const before = current();
  go({ ...NO_EXAMPLES, id: image.id, crop, paint: null, text: null, keyword: null, view: null });
  const undo = () => go({ box: before.box }, { from: before });
  if (before.paint) toast("This photo has taken the place of your painting.", undo);
}

/** Makes a file the query. Every other part of the search stays. */
export async function searchByFile(file) {
  go({ ...NO_EXAMPLES, id: await keep(file), view: null });
}

/**
 * Adds an example to `like` or `unlike`, and takes it out of the other. It is an image's id, or a file.
 * The first one becomes the query, and only that can have a `crop`.
 */
export async function vote(side, example, crop) {
  const token = example instanceof Blob ? await keep(example) : `${example}`;
  const state = current();
  if (!state.id) return go({ ...NO_EXAMPLES, id: token, crop });
  const [like, unlike] = [state.like, state.unlike].map((list) => list.filter((other) => other !== token));
  if (1 + like.length + unlike.length >= MAX_EXAMPLES)
    return toast(`A search takes up to ${MAX_EXAMPLES} examples. Take one out first.`);
  go({ like, unlike, [side]: [...{ like, unlike }[side], token] });
}

export const numbers = (text) => (text ? text.split(",").map(Number) : null);
export const isSearch = (state) => !state.view && SEARCH_FIELDS.some((name) => state[name]);
export const maskOf = (state) => (state.weight === "1" ? null : numbers(state.mask));

export function filterFields(state) {
  const { key, value, ...fields } = Object.fromEntries(FILTERS.map((name) => [name, state[name]]));
  return { ...fields, keyword: state.keyword, metadata: key && value ? JSON.stringify({ [key]: value }) : null };
}

export const exampleFields = async ({ id, crop }) =>
  isUpload(id) ? { file: await fileOf(id), crop } : { image_id: id, crop };

export async function searchFields(state) {
  const { aspect, paint, text, weight, mirror, different_subject } = state;
  const fields = { ...filterFields(state), aspect, paint, text, collapse: state.collapse ?? true };
  if (!state.id) return fields;
  for (const side of ["like", "unlike"]) {
    fields[`${side}_files`] = await Promise.all(state[side].filter(isUpload).map(fileOf));
    fields[`${side}_ids`] = state[side].filter((example) => !isUpload(example));
  }
  return { ...fields, ...(await exampleFields(state)), weight, mirror, different_subject, mask: maskOf(state)?.join() };
}
