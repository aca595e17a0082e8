// The HTTP API. URLs are relative, so the page works under any sub-path.

/** Puts fields into FormData or URLSearchParams. A list becomes a repeated field, and blank values are left out. */
export function encodeFields(fields, packed = new FormData()) {
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null && value !== "") packed.append(name, value);
  }
  return packed;
}

export async function send(method, path, { query, form, json, headers = {}, signal } = {}) {
  const url = query ? `${path}?${encodeFields(query, new URLSearchParams())}` : path;
  const body = json ? JSON.stringify(json) : form && (form instanceof FormData ? form : encodeFields(form));
  if (json) headers["Content-Type"] = "application/json";
  const response = await fetch(url, { method, body, headers, signal }).catch((error) => {
    if (signal?.aborted) throw error;
    dispatchEvent(new Event("unreachable"));
    throw requestError(0);
  });
  if ([401, 403].includes(response.status)) dispatchEvent(new Event("refused"));
  if (response.status >= 502) dispatchEvent(new Event("unreachable"));
  if (response.ok) return response;
  throw requestError(response.status, await response.text());
}

export function requestError(status, body) {
  let detail;
  try {
    detail = JSON.parse(body).detail.replace(/`(.*?)`/g, "“$1”");
  } catch {
    detail = status ? `the service answered ${status}` : "the service cannot be reached";
  }
  return Object.assign(new Error(`${detail[0].toUpperCase()}${detail.slice(1)}.`), { status });
}

export const call = async (...request) => (await send(...request)).json();

/** Whether the service gave no answer, or said to try again. Any other error is the fault of the request. */
export const isOutage = (error) => error.status === 0 || error.status >= 502 || error.name === "TimeoutError";

// `v` changes with the picture, so that a browser never shows one from before an edit.
export const thumbnailOf = (image) => `images/${image.id}/thumbnail?v=${image.sha256.slice(0, 8)}`;
export const previewOf = (image) => `images/${image.id}/preview?v=${image.sha256.slice(0, 8)}`;
