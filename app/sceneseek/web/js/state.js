// What is being looked at. It lives in the URL, so Back works. Uploaded examples last as long as the page.

import { pack } from "./api.js";
import { modeOf } from "./modes.js";

export const FILTERS = [
  "collection",
  "tags",
  "folder",
  "orientation",
  "min_width",
  "min_height",
  "min_rating",
  "taken_from",
  "taken_to",
  "key",
  "value",
];
const NO_QUERY = { id: null, file: null, like: [], unlike: [], crop: null, mask: null };
const uploads = new Map(); // by history entry, which cannot hold files itself

/** `like` and `unlike` hold ids and files; `example` is the main one. */
export function current() {
  const url = new URLSearchParams(location.search);
  const files = uploads.get(history.state) ?? {};
  const [like, unlike] = ["like", "unlike"].map((name) => [...url.getAll(name), ...(files[name] ?? [])]);
  return { ...Object.fromEntries(url), file: files.file, example: files.file ?? url.get("id"), like, unlike };
}

export function go(changes, from = current()) {
  const { file, example, like = [], unlike = [], ...fields } = { ...from, ...changes };
  const isFile = (item) => item instanceof Blob;
  const isId = (item) => !isFile(item);
  const url = pack({ ...fields, like: like.filter(isId), unlike: unlike.filter(isId) }, new URLSearchParams());
  const entry = Math.random();
  uploads.set(entry, { file, like: like.filter(isFile), unlike: unlike.filter(isFile) });
  history.pushState(entry, "", `./${url.size ? "?" : ""}${url}`.replaceAll("%2C", ","));
  refresh();
}

/** Start again from one example, or from none, with the same settings and filters. */
export const searchBy = (example) =>
  go({ ...NO_QUERY, view: null, [example instanceof Blob ? "file" : "id"]: example });

export const refresh = () => dispatchEvent(new Event("statechange"));
addEventListener("popstate", refresh);

export const numbers = (text) => (text ? text.split(",").map(Number) : null);

export function filterFields(state) {
  const { key, value, ...fields } = Object.fromEntries(FILTERS.map((name) => [name, state[name]]));
  return { ...fields, metadata: key && value ? JSON.stringify({ [key]: value }) : null };
}

export const exampleFields = (state) => ({
  file: state.file,
  image_id: state.file ? null : state.id,
  crop: state.crop,
});

export function searchFields(state) {
  const fields = {
    ...filterFields(state),
    ...exampleFields(state),
    mode: state.mode,
    weight: state.weight,
    mirror: state.mirror,
  };
  for (const name of ["like", "unlike"]) {
    fields[`${name}_files`] = state[name].filter((item) => item instanceof Blob);
    fields[`${name}_ids`] = state[name].filter((item) => !(item instanceof Blob));
  }
  return { ...fields, mask: modeOf(state).takes_mask ? state.mask : null, collapse: state.collapse ?? true };
}
