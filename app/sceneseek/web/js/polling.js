// Asks the service how it is every few seconds: for the header, for outages, and to follow the library.

import { JOB_LABELS } from "./activity.js";
import { call, isOutage } from "./api.js";
import { $, plural } from "./dom.js";
import { entriesOf, failedJobs, filesDone } from "./jobs.js";
import { loadLabels } from "./library.js";
import { refreshListing } from "./listing.js";
import { showWords } from "./phrase.js";
import { showSession } from "./session.js";
import { current } from "./state.js";

const TIMEOUT = 6000; // milliseconds, after which a service that does not answer counts as away
const RECENT_FAILURES = 50; // jobs
let revision;
let hasRequestFailed = false; // a request has failed, perhaps in an outage too short for a poll to notice

export async function keepPolling() {
  let busy = false;
  try {
    if (!document.hidden) busy = await poll();
  } catch (error) {
    $("#outage").hidden = !isOutage(error);
  }
  setTimeout(keepPolling, busy || !$("#outage").hidden ? 1000 : 2500);
}

async function poll() {
  const signal = AbortSignal.timeout(TIMEOUT);
  const [failed, health, jobs, roots, session] = await Promise.all([
    failedJobs(RECENT_FAILURES, signal),
    ...["ready", "jobs", "roots", "session"].map((path) => call("GET", path, { signal })),
  ]);
  const running = jobs.findLast(({ state }) => state === "running");
  $("#activity").textContent = summary(health, running, failed, roots);
  $("#advice").textContent = health.advice?.replace(/`(.*)`/, "“$1”") ?? "";
  $("#advice").hidden = !health.advice;
  showSession(session);
  showWords(health);
  const now = JSON.stringify([health.revision, health.model, roots.map(({ offline }) => offline)]);
  const [returned, changed] = [!$("#outage").hidden || hasRequestFailed, now !== revision];
  hasRequestFailed = false;
  $("#outage").hidden = true;
  if (returned) dispatchEvent(new Event("reconnect"));
  if (changed) dispatchEvent(new Event("librarychange"));
  const isOffered = running && !$("#update").hidden; // reading a long listing every second would slow the job
  if (returned || (changed && !isOffered) || current().view === "activity") refreshListing();
  if (returned || (changed && !running) || !revision) loadLabels().catch(() => {}); // the next poll announces an outage
  revision = running ? `${now} ` : now; // so that all is read once more when the job ends
  return Boolean(running);
}

function summary({ images }, running, failed, roots) {
  if (running?.total) {
    const left = running.seconds_left > 90 ? `, ${Math.round(running.seconds_left / 60)} min left` : "";
    return `${JOB_LABELS[running.kind]} ${filesDone(running).toLocaleString()} of ${running.total.toLocaleString()}${left}`;
  }
  const latest = entriesOf(failed)[0];
  return [
    plural(images, "photo"),
    latest?.failed && `${latest.failed.toLocaleString()} failed`,
    roots.some(({ offline }) => offline) ? "a folder is offline" : latest?.state === "failed" && "a job failed",
    roots.some(({ paused }) => paused) && "watching paused",
  ]
    .filter(Boolean)
    .join(" · ");
}

// A picture that failed to load, as in an outage, is asked for again.
const broken = new Set();
const retried = new WeakSet();
addEventListener("unreachable", () => (hasRequestFailed = true));
addEventListener(
  "error",
  ({ target }) => {
    if (!(target instanceof HTMLImageElement)) return;
    hasRequestFailed ||= !retried.has(target);
    broken.add(target);
    retried.add(target);
  },
  { capture: true },
);
addEventListener("reconnect", () => {
  for (const image of broken) if (image.isConnected) image.setAttribute("src", image.getAttribute("src"));
  broken.clear();
});
