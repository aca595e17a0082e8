// Uploading photos. Files wait until they are labelled and sent, and adds that overlap share one account.

import { call, pack, refusal } from "./api.js";
import { $, plural, reasons } from "./dom.js";
import { filesDone, follow, totalsOf } from "./jobs.js";

const BATCH_FILES = 64; // so few overtake bulk jobs
const BATCH_BYTES = 200e6;
const dialog = $("#adding");
const bar = $("#adding progress");
let chosen = [];
let run; // the batches still to send, and the jobs of those that have been

export const isUploading = () => Boolean(run);

/** `files` are `{ name, file }`, where a name may have folders in it. */
export function add(files) {
  if (!dialog.open) dialog.showModal();
  choose([...chosen, ...files]);
  if (files.length) $("#add-form").elements.collection.focus();
}

function choose(files) {
  chosen = files;
  $("#add-start").hidden = $("#add-discard").hidden = !files.length;
  $("#add-start").textContent = `Add ${plural(files.length, "file")}`;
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

/** Resolves with the job. Only a large upload that is far from its end is broken off, since any other may arrive. */
function post(form, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", "index");
    request.upload.onprogress = ({ loaded, total }) =>
      signal.aborted && total - loaded > BATCH_BYTES && request.abort();
    request.onloadend = () =>
      request.status === 202
        ? resolve(JSON.parse(request.response))
        : reject(refusal(request.status, request.response));
    request.send(form);
  });
}

function account(...unfinished) {
  const { indexed, unchanged, skipped, failed } = totalsOf([...run.jobs, ...unfinished]);
  return [
    `${plural(indexed, "photo")} added`,
    unchanged && `${unchanged.toLocaleString()} here already`,
    `${(skipped - unchanged).toLocaleString()} skipped`,
    `${failed.toLocaleString()} failed`,
  ]
    .filter(Boolean)
    .join(", ");
}

const say = (text) => ($("#add-status").textContent = text);

async function sendBatch({ files, labels }) {
  const { signal } = run.stopping;
  const form = pack({ ...labels, part_of: run.jobs[0]?.id });
  for (const { name, file } of files) form.append("files", file, name);
  const started = await post(form, signal);
  signal.onabort = () => call("POST", `jobs/${started.id}/cancel`);
  if (signal.aborted) await signal.onabort();
  const job = await follow(started, (job) => {
    bar.value = (run.sent + (files.length * filesDone(job)) / (job.total || 1)) / run.files;
    say(`${account(job)}…`);
  });
  signal.onabort = null;
  run.sent += files.length;
  run.jobs.push(job);
  if (job.failed) $("#add-failures").append(...reasons(await call("GET", `jobs/${job.id}/errors`)));
  if (job.state === "failed") throw new Error(`${job.error}.`);
}

async function sendAll() {
  $("#add-progress").hidden = $("#add-cancel").hidden = false;
  bar.removeAttribute("value");
  window.onbeforeunload = (event) => event.preventDefault();
  say("Uploading…");
  let trouble;
  while (run.waiting.length && !run.stopping.signal.aborted && !trouble) {
    await sendBatch(run.waiting[0]).then(
      () => run.waiting.shift(),
      (error) => (trouble = error.message),
    );
  }
  bar.value = run.sent / run.files;
  say(`${run.stopping.signal.aborted ? "Cancelled:" : (trouble ?? "Done:")} ${account()}.`);
  if (trouble && !run.stopping.signal.aborted) add(run.waiting.flatMap(({ files }) => files)); // to be sent again
  window.onbeforeunload = run = null;
  $("#add-cancel").hidden = true;
}

$("#add-form").onsubmit = (event) => {
  event.preventDefault();
  if (!chosen.length) return;
  const labels = Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, value.trim()]));
  const isFirst = !run;
  run ??= { waiting: [], stopping: new AbortController(), files: 0, sent: 0, jobs: [] };
  run.waiting.push(...[...batches(chosen)].map((files) => ({ files, labels })));
  run.files += chosen.length;
  choose([]);
  if (!isFirst) return;
  $("#add-failures").replaceChildren();
  return sendAll();
};
$("#add").onclick = () => add([]);
$("#add-discard").onclick = () => choose([]);
$("#add-cancel").onclick = () => {
  say("Cancelling…");
  run.stopping.abort();
};
for (const kind of ["files", "folder"]) {
  const input = $(`#add-${kind}`);
  $(`#pick-${kind}`).onclick = () => input.click();
  input.onchange = () => {
    add([...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
    input.value = "";
  };
}
