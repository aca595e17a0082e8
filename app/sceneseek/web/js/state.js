// What is being looked at. It all lives in the URL, so Back and reloading work.

import { pack } from "./api.js";
import { fileOf, isUpload, keep } from "./uploads.js";

export const FILTERS = [
  "collection",
  "tags",
  "not_tags",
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
const NO_QUERY = { like: [], unlike: [], crop: null, mask: null, paint: null, view: null };

/** `id` is the main example, and `like` and `unlike` list others. Each is an image's id, or an upload's token. */
export function current() {
  const url = new URLSearchParams(location.search);
  const { mode, ...fields } = Object.fromEntries(url);
  const weight = { layout: "0", structure: "1" }[mode] ?? fields.weight;
  return { ...fields, weight, like: url.getAll("like"), unlike: url.getAll("unlike") };
}

export const asQuery = (state) => `${pack(state, new URLSearchParams())}`.replaceAll("%2C", ",");

/** Any change but of `open` closes the open photo. With `replace`, it makes no entry in the history. */
export function go(changes, { from = current(), replace = false } = {}) {
  const query = asQuery({ ...from, open: null, ...changes });
  if (query === asQuery(current())) return;
  dispatchEvent(new Event("leaving"));
  const place = "open" in changes ? { ...history.state, opened: true } : null;
  if (replace) history.replaceState(place && history.state, "", `./${query && "?"}${query}`);
  else history.pushState(place, "", `./${query && "?"}${query}`);
  dispatchEvent(new Event("statechange"));
}

const tokenOf = (example) => (example instanceof Blob ? keep(example) : example && `${example}`);

/** Start again from one example, or from none, with the same settings and filters. */
export const searchBy = (example) =>
  go({ ...NO_QUERY, ...(!example && { paint: current().paint }), id: tokenOf(example) });

/** Add an example to `like` or `unlike`, and take it out of the other. */
export function vote(side, example) {
  const [state, token] = [current(), tokenOf(example)];
  const [like, unlike] = [state.like, state.unlike].map((list) => list.filter((other) => other !== token));
  if (!state.id) return go({ id: token });
  go({ like, unlike, [side]: [...{ like, unlike }[side], token] });
}

addEventListener("popstate", () => dispatchEvent(new Event("statechange")));

export const numbers = (text) => (text ? text.split(",").map(Number) : null);
export const isSearch = (state) => !state.view && Boolean(state.id || state.paint || state.text);
export const maskOf = (state) => (state.weight === "1" ? null : numbers(state.mask));

export function filterFields(state) {
  const { key, value, ...fields } = Object.fromEntries(FILTERS.map((name) => [name, state[name]]));
  return { ...fields, keyword: state.keyword, metadata: key && value ? JSON.stringify({ [key]: value }) : null };
}

export const exampleFields = async ({ id, crop }) =>
  isUpload(id) ? { file: await fileOf(id), crop } : { image_id: id, crop };

export async function searchFields(state) {
  const { paint, text, weight, mirror, different_subject } = state;
  const fields = { ...filterFields(state), paint, text, collapse: state.collapse ?? true };
  if (!state.id) return fields;
  for (const side of ["like", "unlike"]) {
    fields[`${side}_files`] = await Promise.all(state[side].filter(isUpload).map(fileOf));
    fields[`${side}_ids`] = state[side].filter((example) => !isUpload(example));
  }
  return { ...fields, ...(await exampleFields(state)), weight, mirror, different_subject, mask: maskOf(state)?.join() };
}
