// The buttons of the views Duplicates and Removed.

import { call } from "./api.js";
import { $, oneAtATime, plural } from "./dom.js";
import { filesDone, follow } from "./jobs.js";
import { refreshListing } from "./listing.js";
import { toast } from "./messages.js";
import { current } from "./state.js";

const reload = (view) => current().view === view && refreshListing(true);

$("#find-duplicates").onclick = oneAtATime(async ({ target }) => {
  const report = (job) => (target.textContent = `Comparing… ${Math.round((100 * filesDone(job)) / (job.total || 1))}%`);
  try {
    const job = await follow(await call("POST", "duplicates"), report);
    toast(job.error ?? `Compared ${plural(job.total, "photo")}.`);
    reload("duplicates");
  } finally {
    target.textContent = "Find duplicates";
  }
});

$("#purge").onclick = oneAtATime(async () => {
  const question = "Forget all removed photos for good? Uploads are erased; files in indexed folders are not touched.";
  if (!confirm(question)) return;
  toast(`Purged ${plural((await call("POST", "purge")).purged, "photo")}.`);
  reload("removed");
});
