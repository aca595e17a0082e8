// What the page knows of the library, and its changes to images. Whatever is remembered goes when the library changes.

import { call, previewOf, send } from "./api.js";
import { $, el, cached } from "./dom.js";
import { toast } from "./messages.js";
import { fileOf, isUpload } from "./uploaded_examples.js";

/** The counts of collections and tags by name, and the paths of indexed folders by id. */
export const labels = { collections: {}, tags: {}, roots: {} };

export async function loadLabels() {
  const [facets, roots] = await Promise.all([call("GET", "labels"), call("GET", "roots")]);
  Object.assign(labels, facets, { roots: Object.fromEntries(roots.map(({ id, path }) => [id, path])) });
  $("#tag-names").replaceChildren(...Object.keys(labels.tags).map((value) => el("option", { value })));
  dispatchEvent(new Event("labelschange"));
}

const records = new Map();
const uploadPreviews = new Map();

export const recordOf = (id) => cached(records, `${id}`, () => call("GET", `images/${id}`));

/** A URL that shows an example. The service draws uploads too, since browsers turn some formats their own way. */
export async function pictureOf(example) {
  if (!isUpload(example)) return previewOf(await recordOf(example));
  return cached(uploadPreviews, example, async () => {
    const answer = await send("POST", "preview", { form: { file: await fileOf(example) } });
    return URL.createObjectURL(await answer.blob());
  });
}

/** Sends a change to an image, and announces its new record to whatever shows it. */
async function change(...request) {
  const record = await call(...request);
  records.delete(`${record.id}`);
  dispatchEvent(new CustomEvent("imagechange", { detail: record }));
}

export async function setTag(image, tag, on) {
  await change("PATCH", `images/${image.id}`, { json: { [on ? "add_tags" : "remove_tags"]: [tag] } });
  await loadLabels();
}

export const restore = (image) => change("POST", `images/${image.id}/restore`);

export async function remove(image) {
  await change("DELETE", `images/${image.id}`);
  toast("Removed from the library. The file is not touched.", () => restore(image));
  $("#toast button").focus();
}

addEventListener("librarychange", () => records.clear());
