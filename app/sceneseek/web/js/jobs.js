// Groups jobs into entries, so that one upload is one entry however many requests it took. Failures stay until dismissed.

import { call } from "./api.js";

export const MAX_JOBS = 1000; // that the service lists at once
const COUNTS = ["total", "indexed", "skipped", "unchanged", "failed"];
const STATES = ["running", "queued", "failed", "cancelled", "done"]; // an entry has the first that any of its jobs has

export const filesDone = (job) => job.indexed + job.skipped + job.failed;
export const isUnfinished = (job) => ["queued", "running"].includes(job.state);
export const totalsOf = (jobs) =>
  Object.fromEntries(COUNTS.map((name) => [name, jobs.reduce((sum, job) => sum + job[name], 0)]));

/** Makes the entries, the latest first. Each has its first job's id, its jobs as `parts`, and their total counts. */
export function entriesOf(jobs) {
  const groups = Map.groupBy(jobs, (job) => job.part_of ?? job.id);
  return [...groups].map(([id, parts]) => ({
    ...totalsOf(parts),
    id,
    kind: parts[0].kind,
    created: parts.at(-1).created,
    state: STATES.find((state) => parts.some((part) => part.state === state)),
    error: parts.find((part) => part.error)?.error,
    parts: parts.toReversed().map(({ rate, seconds_left, ...steady }) => steady),
  }));
}

/** The latest jobs in which anything failed, and which have not been dismissed. */
export async function failedJobs(limit, signal) {
  const dismissed = Number(localStorage.getItem("failures-dismissed"));
  const jobs = await call("GET", "jobs", { query: { failed: true, limit }, signal });
  return jobs.filter((job) => Date.parse(job.created) > dismissed);
}

/** Dismisses the failures of the jobs that were created up to a time, by the service's clock. */
export function dismissFailures(upTo) {
  localStorage.setItem("failures-dismissed", Date.parse(upTo));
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
      if (isUnfinished(current)) return;
      events.close();
      resolve(current);
    };
  });
}
