// The view of what the library is doing: its folders, its jobs with their failures, and missing files.

import { call } from "./api.js";
import { el, oneAtATime, plural, reasonItems } from "./dom.js";
import { MAX_JOBS, dismissFailures, entriesOf, failedJobs, filesDone, isUnfinished } from "./jobs.js";

export const JOB_LABELS = {
  index: "Indexing",
  reindex: "Converting",
  duplicates: "Comparing",
  upkeep: "Updating",
  words: "Looking at photos",
};
const LISTED = 200; // files
const RECENT = 20; // entries
const unfolded = new Set(); // the lists that are open, which stay so when the view is drawn again

const mayWrite = () => document.body.dataset.role === "write";

export const activityView = {
  name: "activity",
  title: "Activity",
  list: { class: "activity" },
  imagesOf: () => [],
  async *pages(signal) {
    const [roots, jobs, failed, missing] = await Promise.all([
      call("GET", "roots", { signal }),
      call("GET", "jobs", { query: { limit: MAX_JOBS }, signal }),
      failedJobs(MAX_JOBS, signal),
      mayWrite() ? call("GET", "images", { query: { state: "missing", limit: LISTED }, signal }) : { items: [] },
    ]);
    const sections = [
      roots.length && { title: "Folders", roots },
      missing.items.length && { title: "Missing files", missing },
      jobs.length && { title: "Jobs", jobs: worthListing(jobs, failed) },
    ];
    yield { items: sections.filter(Boolean), last: true };
  },
  draw: ({ title, roots, missing, jobs }) =>
    el(
      "li",
      { class: "group" },
      el("h3", {}, title),
      roots && el("ul", { class: "reasons" }, roots.map(folder)),
      missing && missingFiles(missing),
      jobs && jobList(jobs),
    ),
  empty: ["Nothing has happened yet", "Jobs, and any files that they could not read, are listed here."],
};

function folder({ path, images, offline, paused }) {
  const problem = offline
    ? "Offline. Its photos can be searched, but not downloaded."
    : paused && "Not watched, since its scan was cancelled.";
  return el(
    "li",
    {},
    el("strong", {}, path),
    el("span", { class: "muted" }, plural(images, "photo")),
    problem && el("span", { class: "error" }, problem),
    paused && action("Scan again", ["index"], { form: { path } }),
  );
}

function missingFiles({ items, next }) {
  const files = items.map(({ name, path }) => ({ name, reason: path ?? "Another photo has taken its place" }));
  const title = `${next ? "More than " : ""}${plural(items.length, "photo")}. Each returns with its labels if its file does`;
  return list("missing", title, () => files);
}

/** The recent entries, and any older one that is unfinished or has a failure that has not been dismissed. */
function worthListing(jobs, failed) {
  const all = entriesOf([...jobs, ...failed.filter(({ id }) => id < jobs.at(-1).id)]);
  const failing = new Set(entriesOf(failed).map(({ id }) => id));
  const entries = all.filter((entry, n) => n < RECENT || isUnfinished(entry) || failing.has(entry.id));
  return { entries, isCut: entries.length < all.length || jobs.length === MAX_JOBS, lastFailure: failed[0]?.created };
}

function jobList({ entries, isCut, lastFailure }) {
  const onclick = ({ target }) => {
    dismissFailures(lastFailure);
    target.disabled = true;
  };
  return [
    lastFailure && el("button", { onclick }, "Dismiss the failures"),
    el("ul", { class: "reasons" }, entries.map(entry)),
    isCut && el("p", { class: "muted" }, "Older jobs are not listed."),
  ];
}

function entry({ id, kind, state, created, error, parts, ...counts }) {
  const when = new Date(created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const { total, indexed, unchanged, failed } = counts;
  const skipped = counts.skipped - unchanged;
  const facts = [
    `${filesDone(counts).toLocaleString()} of ${plural(total, "file")}`,
    `${indexed.toLocaleString()} new or changed`,
    unchanged && `${unchanged.toLocaleString()} unchanged`,
  ];
  const cancels = parts.filter(isUnfinished).map((part) => `jobs/${part.id}/cancel`);
  const retries = parts.filter((part) => part.state === "failed").map((part) => `jobs/${part.id}/retry`);
  const failing = parts.filter((part) => part.failed);
  const skipping = parts.filter((part) => part.skipped);
  return el(
    "li",
    {},
    el("strong", {}, `${JOB_LABELS[kind]}: ${state}`),
    el("span", { class: "muted" }, `${when} · ${facts.filter(Boolean).join(", ")}`),
    error && el("span", { class: "error" }, error),
    failed > 0 && list(`${id} failed`, `${failed.toLocaleString()} failed`, () => filesOf(failing, "errors")),
    skipped > 0 &&
      mayWrite() &&
      list(`${id} skipped`, `${skipped.toLocaleString()} skipped`, () => filesOf(skipping, "skipped")),
    cancels.length > 0 && action("Cancel", cancels),
    retries.length > 0 && action("Retry", retries),
  );
}

/** The files that some jobs list under a path, and a last line if those are not all. */
async function filesOf(jobs, path) {
  const files = [];
  for (const { id, unchanged } of jobs) {
    const listed = await call("GET", `jobs/${id}/${path}`, {
      query: { limit: Math.min(LISTED + 1 + unchanged, 100_000) },
    });
    files.push(...listed.filter((file) => !file.unchanged));
    if (files.length > LISTED) return [...files.slice(0, LISTED), { reason: `Only the first ${LISTED} are listed.` }];
  }
  return files.length ? files : [{ reason: "Sidecars and purged photos are counted, and not listed." }];
}

function list(key, title, load) {
  const files = el("ul", { class: "reasons" });
  const ontoggle = async ({ target }) => {
    if (!target.open) return unfolded.delete(key);
    unfolded.add(key);
    files.replaceChildren(...reasonItems(await load()));
  };
  return el("details", { ontoggle, ...(unfolded.has(key) && { open: "" }) }, el("summary", {}, title), files);
}

function action(label, paths, request) {
  const onclick = oneAtATime(() => Promise.all(paths.map((path) => call("POST", path, request))));
  return el("button", { class: "writer", onclick }, label);
}
