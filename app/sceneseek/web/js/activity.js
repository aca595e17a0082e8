// The view of what the library is doing: its folders, its jobs with their failures, and missing files.

import { call, filesDone } from "./api.js";
import { el, oneAtATime, plural, reasons } from "./dom.js";

export const DOING = {
  index: "Indexing",
  reindex: "Converting",
  duplicates: "Comparing",
  upkeep: "Updating",
  words: "Looking at photos",
};
const LISTED = 200;
const unfolded = new Set(); // the lists that are open, which stay so when the view is drawn again

const mayWrite = () => document.body.dataset.role === "write";

export const activityView = {
  name: "activity",
  title: "Activity",
  list: { class: "activity" },
  imagesOf: () => [],
  async *pages(signal) {
    const [roots, jobs, missing] = await Promise.all([
      call("GET", "roots", { signal }),
      call("GET", "jobs", { signal }),
      mayWrite() ? call("GET", "images", { query: { state: "missing", limit: LISTED }, signal }) : { items: [] },
    ]);
    const steady = jobs.map(({ rate, seconds_left, ...job }) => job);
    const parts = [{ roots }, { missing }, { jobs: steady }];
    yield { items: parts.filter((part) => (part.roots ?? part.jobs ?? missing.items).length), last: true };
  },
  draw: ({ roots, missing, jobs }) =>
    el(
      "li",
      { class: "group" },
      el("h3", {}, roots ? "Folders" : missing ? "Missing files" : "Jobs"),
      missing ? missingFiles(missing) : el("ul", { class: "reasons" }, roots ? roots.map(folder) : jobs.map(job)),
    ),
  empty: ["Nothing has happened yet", "Jobs, and any files that they could not read, are listed here."],
};

function folder({ path, images, offline, paused }) {
  const trouble = offline
    ? "Offline. Its photos can be searched, but not downloaded."
    : paused && "Not watched, since its scan was cancelled.";
  return el(
    "li",
    {},
    el("strong", {}, path),
    el("span", { class: "muted" }, plural(images, "photo")),
    trouble && el("span", { class: "error" }, trouble),
    paused && action("Scan again", "index", { form: { path } }),
  );
}

function missingFiles({ items, next }) {
  const files = items.map(({ name, path }) => ({ name, reason: path ?? "Another photo has taken its place" }));
  const title = `${next ? "More than " : ""}${plural(items.length, "photo")}. Each returns with its labels if its file does`;
  return list("missing", title, () => files);
}

function job({ id, kind, state, created, error, ...counts }) {
  const ended = !["queued", "running"].includes(state);
  const when = new Date(created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const files = (path) => () => call("GET", `jobs/${id}/${path}`, { query: { limit: LISTED } });
  const done = `${filesDone(counts).toLocaleString()} of ${plural(counts.total, "file")}`;
  return el(
    "li",
    {},
    el("strong", {}, `${DOING[kind]}: ${state}`),
    el("span", { class: "muted" }, `${when} · ${done}, ${counts.indexed.toLocaleString()} new or changed`),
    error && el("span", { class: "error" }, error),
    counts.failed > 0 && list(`${id} failed`, `${counts.failed.toLocaleString()} failed`, files("errors")),
    counts.skipped > 0 &&
      mayWrite() &&
      list(`${id} skipped`, `${counts.skipped.toLocaleString()} skipped`, files("skipped")),
    !ended && action("Cancel", `jobs/${id}/cancel`),
    state === "failed" && action("Retry", `jobs/${id}/retry`),
  );
}

function list(key, title, load) {
  const files = el("ul", { class: "reasons" });
  const ontoggle = async ({ target }) => {
    if (!target.open) return unfolded.delete(key);
    unfolded.add(key);
    const found = await load();
    files.replaceChildren(...reasons(found.length ? found : [{ reason: "They were unchanged photos, or sidecars." }]));
  };
  return el("details", { ontoggle, ...(unfolded.has(key) && { open: "" }) }, el("summary", {}, title), files);
}

const action = (label, path, request) =>
  el("button", { class: "writer", onclick: oneAtATime(() => call("POST", path, request)) }, label);
