// The count of photos in the header, and the progress of indexing that the page did not start.

import { call, filesDone } from "./api.js";
import { $, plural } from "./dom.js";
import { current, refresh } from "./state.js";

let known;

export async function watchActivity() {
  let busy = false;
  try {
    if (document.hidden) return;
    const [{ images, advice }, jobs, roots] = await Promise.all([
      call("GET", "ready"),
      call("GET", "jobs", { query: { limit: 5 } }),
      call("GET", "roots"),
    ]);
    const job = jobs.find(({ state, kind }) => state === "running" && kind !== "duplicates");
    const left = job?.seconds_left > 90 ? `, ${Math.round(job.seconds_left / 60)} min left` : "";
    $("#activity").textContent = job?.total
      ? `${job.kind === "upkeep" ? "Updating" : "Indexing"} ${filesDone(job).toLocaleString()} of ${job.total.toLocaleString()}${left}`
      : plural(images, "photo") + (roots.some(({ paused }) => paused) ? ", watching paused" : "");
    $("#advice").textContent = advice?.replace(/`(.*)`/, "“$1”") ?? "";
    $("#advice").hidden = !advice;
    // The first photos of a new library appear by themselves; later ones must not move what is being looked at.
    const { example, view } = current();
    if (images > known && document.querySelectorAll(".card").length < 80 && !example && !view && !$("dialog[open]"))
      refresh();
    [known, busy] = [images, Boolean(job)];
  } catch {
    $("#activity").textContent = "Not connected";
  } finally {
    setTimeout(watchActivity, busy || !known ? 1000 : 4000);
  }
}
