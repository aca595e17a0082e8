// Uploading photos, with progress and the list of failures.

import { call, filesDone, follow, pack } from "./api.js";
import { $, el, plural } from "./dom.js";
import { loadLabels } from "./library.js";
import { refresh } from "./state.js";

const BATCH_FILES = 64; // so few overtake bulk jobs
const BATCH_BYTES = 200e6;
const dialog = $("#adding");
let queue = Promise.resolve();
let stopping = new AbortController();

/** `files` are `{ name, file }`, where a name may have folders in it. */
export function add(files) {
  if (!dialog.open) dialog.showModal();
  const labels = { collection: $("#add-collection").value.trim(), tags: $("#add-tag").value.trim() };
  const { signal } = stopping;
  if (files.length) queue = queue.then(() => upload(files, labels, signal));
}

/** A RAW file, its JPEG and their sidecars stay in one batch, where the service can pair them. */
function* batches(files) {
  const stem = ({ name }) => name.replace(/(-edited)?(\(\d+\))?\.[^/]*$/, "").toLowerCase();
  let [batch, bytes] = [[], 0];
  for (const item of files.toSorted((a, b) => stem(a).localeCompare(stem(b)))) {
    if ((batch.length >= BATCH_FILES || bytes > BATCH_BYTES) && stem(item) !== stem(batch.at(-1))) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(item);
    bytes += item.file.size;
  }
  yield batch;
}

async function upload(files, labels, signal) {
  const totals = { indexed: 0, skipped: 0, failed: 0 };
  const bar = $("#adding progress");
  const summary = (job) => {
    const [indexed, skipped, failed] = Object.keys(totals).map((name) => totals[name] + (job?.[name] ?? 0));
    return `${plural(indexed, "photo")} added, ${skipped.toLocaleString()} skipped, ${failed.toLocaleString()} failed`;
  };
  const say = (text) => ($("#add-status").textContent = text);
  $("#add-progress").hidden = $("#add-cancel").hidden = false;
  $("#add-failures").replaceChildren();
  bar.removeAttribute("value");
  window.onbeforeunload = (event) => event.preventDefault();
  say("Uploading…");
  let sent = 0;
  try {
    for (const batch of batches(files)) {
      const form = pack(labels);
      for (const { name, file } of batch) form.append("files", file, name);
      const started = await call("POST", "index", { form, signal });
      signal.onabort = () => call("POST", `jobs/${started.id}/cancel`);
      const job = await follow(started, (job) => {
        bar.value = (sent + (batch.length * filesDone(job)) / (job.total || 1)) / files.length;
        say(`${summary(job)}…`);
      });
      sent += batch.length;
      for (const name in totals) totals[name] += job[name];
      if (job.failed) showFailures(await call("GET", `jobs/${job.id}/errors`));
      if (job.state !== "done") throw new Error(job.error);
    }
    bar.value = 1;
    say(`Done: ${summary()}.`);
  } catch (error) {
    bar.value = sent / files.length;
    say(`${signal.aborted ? "Cancelled." : error.message} ${summary()}.`);
  }
  window.onbeforeunload = signal.onabort = null;
  $("#add-cancel").hidden = true;
  refresh();
  loadLabels();
}

function showFailures(failures) {
  $("#add-failures").append(
    ...failures.map(({ name, reason }) => el("li", {}, el("strong", {}, name), el("span", { class: "error" }, reason))),
  );
}

$("#add").onclick = () => add([]);
$("#add-cancel").onclick = () => {
  stopping.abort();
  stopping = new AbortController();
};
for (const kind of ["files", "folder"]) {
  const input = $(`#add-${kind}`);
  $(`#pick-${kind}`).onclick = () => input.click();
  input.onchange = () => {
    add([...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
    input.value = "";
  };
}
