// The HTTP API. URLs are relative, so the page works under any sub-path.

import { fileOf, isUpload } from "./uploads.js";

/** FormData or URLSearchParams, with a list as a repeated field. */
export function pack(fields, packed = new FormData()) {
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null && value !== "") packed.append(name, value);
  }
  return packed;
}

export async function send(method, path, { query, form, json, headers = {}, signal } = {}) {
  const url = query ? `${path}?${pack(query, new URLSearchParams())}` : path;
  const body = json ? JSON.stringify(json) : form && (form instanceof FormData ? form : pack(form));
  if (json) headers["Content-Type"] = "application/json";
  const response = await fetch(url, { method, body, headers, signal }).catch((error) => {
    if (signal?.aborted) throw error;
    dispatchEvent(new Event("unreachable"));
    throw refusal(0);
  });
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  if (response.ok) return response;
  throw refusal(response.status, await response.text());
}

export function refusal(status, body) {
  let detail;
  try {
    detail = JSON.parse(body).detail.replace(/`(.*?)`/g, "“$1”");
  } catch {
    detail = status ? `the service answered ${status}` : "the service cannot be reached";
  }
  return Object.assign(new Error(`${detail[0].toUpperCase()}${detail.slice(1)}.`), { status });
}

export const call = async (...request) => (await send(...request)).json();

export const thumbnailOf = (image) => `images/${image.id}/thumbnail?v=${image.sha256.slice(0, 8)}`;

const previews = new Map();

/** A URL that shows an example: a stored image, or an upload in any format that the service reads. */
export async function previewOf(example) {
  if (!isUpload(example)) return `images/${example}/preview`;
  if (!previews.has(example)) {
    const file = await fileOf(example);
    const shown = await createImageBitmap(file).then(
      (bitmap) => bitmap.close() ?? file,
      async () => (await send("POST", "preview", { form: { file } })).blob(),
    );
    previews.set(example, URL.createObjectURL(shown));
  }
  return previews.get(example);
}

/** Resolves with the job once it has ended. */
export function follow(job, report) {
  return new Promise((resolve, reject) => {
    const events = new EventSource(`jobs/${job.id}/events`);
    events.onerror = () =>
      events.readyState === EventSource.CLOSED && reject(new Error("The job can no longer be followed."));
    events.onmessage = ({ data }) => {
      const current = JSON.parse(data);
      report(current);
      if (["queued", "running"].includes(current.state)) return;
      events.close();
      resolve(current);
    };
  });
}

export const filesDone = (job) => job.indexed + job.skipped + job.failed;
