// Uploading photos. Files wait until they are labelled and sent, and uploads that overlap share one progress bar.

import { call, encodeFields, requestError } from "./api.js";
import { $, plural, reasonItems } from "./dom.js";
import { filesDone, follow, totalsOf } from "./jobs.js";

const BATCH_FILES = 64; // the service lets a job of so few files overtake bulk ones
const BATCH_BYTES = 200e6;
const dialog = $("#adding");
const bar = $("#adding progress");
let chosen = [];
let upload; // the batches still to send, and the jobs of those that have been

export const isUploading = () => Boolean(upload);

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

/** Splits files into batches. A RAW file, its JPEG and their sidecars stay in one, where the service can pair them. */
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

/** Sends a batch, and resolves with its job. Only one that is far from its end is aborted, since others may arrive. */
function post(form, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", "index");
    request.upload.onprogress = ({ loaded, total }) =>
      signal.aborted && total - loaded > BATCH_BYTES && request.abort();
    request.onloadend = () =>
      request.status === 202
        ? resolve(JSON.parse(request.response))
        : reject(requestError(request.status, request.response));
    request.send(form);
  });
}

function progressText(...unfinished) {
  const { indexed, unchanged, skipped, failed } = totalsOf([...upload.jobs, ...unfinished]);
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
  const { signal } = upload.stopping;
  const form = encodeFields({ ...labels, part_of: upload.jobs[0]?.id });
  for (const { name, file } of files) form.append("files", file, name);
  const started = await post(form, signal);
  signal.onabort = () => call("POST", `jobs/${started.id}/cancel`);
  if (signal.aborted) await signal.onabort();
  const job = await follow(started, (job) => {
    bar.value = (upload.sent + (files.length * filesDone(job)) / (job.total || 1)) / upload.files;
    say(`${progressText(job)}…`);
  });
  signal.onabort = null;
  upload.sent += files.length;
  upload.jobs.push(job);
  if (job.failed) $("#add-failures").append(...reasonItems(await call("GET", `jobs/${job.id}/errors`)));
  if (job.state === "failed") throw new Error(`${job.error}.`);
}

async function sendAll() {
  $("#add-progress").hidden = $("#add-cancel").hidden = false;
  bar.removeAttribute("value");
  window.onbeforeunload = (event) => event.preventDefault();
  say("Uploading…");
  let problem;
  while (upload.waiting.length && !upload.stopping.signal.aborted && !problem) {
    await sendBatch(upload.waiting[0]).then(
      () => upload.waiting.shift(),
      (error) => (problem = error.message),
    );
  }
  bar.value = upload.sent / upload.files;
  say(`${upload.stopping.signal.aborted ? "Cancelled:" : (problem ?? "Done:")} ${progressText()}.`);
  if (problem && !upload.stopping.signal.aborted) add(upload.waiting.flatMap(({ files }) => files)); // to be sent again
  window.onbeforeunload = upload = null;
  $("#add-cancel").hidden = true;
}

$("#add-form").onsubmit = (event) => {
  event.preventDefault();
  if (!chosen.length) return;
  const labels = Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, value.trim()]));
  const isFirst = !upload;
  upload ??= { waiting: [], stopping: new AbortController(), files: 0, sent: 0, jobs: [] };
  upload.waiting.push(...[...batches(chosen)].map((files) => ({ files, labels })));
  upload.files += chosen.length;
  choose([]);
  if (!isFirst) return;
  $("#add-failures").replaceChildren();
  return sendAll();
};
$("#add").onclick = () => add([]);
$("#add-discard").onclick = () => choose([]);
$("#add-cancel").onclick = () => {
  say("Cancelling…");
  upload.stopping.abort();
};
for (const kind of ["files", "folder"]) {
  const input = $(`#add-${kind}`);
  $(`#pick-${kind}`).onclick = () => input.click();
  input.onchange = () => {
    add([...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
    input.value = "";
  };
}
