// The main area: loads the current view as it is scrolled, and its toolbar.

import { call, download, filesDone, follow } from "./api.js";
import { shownImages } from "./cards.js";
import { $, el, plural, toast } from "./dom.js";
import { current, filterFields, refresh } from "./state.js";
import { viewOf } from "./views.js";

const items = $("#items");
const notice = $("#notice");
let loading;

export async function showListing(state) {
  loading?.abort();
  loading = new AbortController();
  const { signal } = loading;
  const view = viewOf(state);
  const list = el("ul", { class: view.name === "duplicates" ? "groups" : "grid" });
  $("#title").textContent = view.title;
  $("#find-duplicates").hidden = view.name !== "duplicates";
  items.setAttribute("aria-busy", true); // the old photos stay until the new ones come, so nothing flashes
  say(null, "Loading…");
  try {
    for await (const nodes of view.pages(signal)) {
      list.append(...nodes);
      if (!list.isConnected) install(list, view);
      say();
      await nearEnd(signal);
    }
    if (!list.children.length) say(...view.empty);
  } catch (error) {
    if (signal.aborted) return;
    if (!list.isConnected) install(list, view);
    say("That did not work", error.message, el("button", { onclick: refresh }, "Try again"));
  }
}

function install(list, view) {
  if (items.contains(document.activeElement)) $("#listing").focus({ preventScroll: true });
  items.replaceChildren(list);
  items.setAttribute("aria-busy", false);
  $("#tools").hidden = !list.children.length || !["results", "library"].includes(view.name);
  $("#purge").hidden = !list.children.length || view.name !== "removed";
  scrollTo(0, 0);
}

function say(title, text, action) {
  notice.replaceChildren(
    ...[title && el("strong", {}, title), text && el("p", { class: "muted" }, text), action].filter(Boolean),
  );
}

function nearEnd(signal) {
  return new Promise((resolve, reject) => {
    const settle = () => {
      observer.disconnect();
      if (signal.aborted) reject(signal.reason);
      else resolve();
    };
    const observer = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && settle(), {
      rootMargin: "600px",
    });
    observer.observe(notice);
    signal.addEventListener("abort", settle);
  });
}

for (const format of ["csv", "zip", "xmp"]) {
  $(`#export-${format}`).onclick = () => {
    const state = current();
    const ids = shownImages().map(({ id }) => id);
    if (ids.length) download(`export/${format}`, state.example ? { ids } : filterFields(state));
  };
}

$("#find-duplicates").onclick = async ({ target }) => {
  target.disabled = true;
  try {
    const report = (job) =>
      (target.textContent = `Comparing… ${Math.round((100 * filesDone(job)) / (job.total || 1))}%`);
    const job = await follow(await call("POST", "duplicates"), report);
    toast(job.error ?? `Compared ${plural(job.total, "photo")}.`);
    if (current().view === "duplicates") refresh();
  } finally {
    Object.assign(target, { disabled: false, textContent: "Find duplicates" });
  }
};

$("#purge").onclick = async () => {
  if (
    !confirm("Forget all removed photos for good? Uploaded files are erased; files in indexed folders are not touched.")
  )
    return;
  toast(`Purged ${plural((await call("POST", "purge")).purged, "photo")}.`);
  refresh();
};
