// The main area: loads the current view as it is scrolled, follows the library, and keeps the reader's place.

import { call } from "./api.js";
import { allCards, cardOf } from "./cards.js";
import { $, el, oneAtATime, toast } from "./dom.js";
import { asQuery, current, go, searchBy } from "./state.js";
import { isUpload } from "./uploads.js";
import { viewOf } from "./views.js";

const items = $("#items");
const notice = $("#notice");
let shown; // the listing on the page, or on its way there

class Listing {
  constructor(state) {
    [this.state, this.view, this.stopping] = [state, viewOf(state), new AbortController()];
    this.pages = this.view.pages(this.stopping.signal);
    this.loaded = []; // each page's items
    this.changedHere = new Set(); // ids
  }

  async fetch(count) {
    while (this.loaded.length < count && !this.done) {
      const { value, done } = await this.pages.next();
      if (done) this.done = true;
      else this.loaded.push(value);
    }
    return this;
  }

  more = oneAtATime(async () => {
    const had = this.loaded.length;
    await this.fetch(had + 1).catch((error) => fail(this, error));
    if (this !== shown) return;
    this.list.append(...this.loaded.slice(had).flat().map(this.view.draw));
    if (this.loaded.length > had) watchEnd();
  });
}

export const loadMore = () => shown.more();

/** Shows a state, unless only its open photo has changed. On going back, it returns to where the reader was. */
export async function showListing(state, again = false) {
  const listing = new Listing({ ...state, open: null });
  if (!again && shown && asQuery(shown.state) === asQuery(listing.state)) return shown.ready;
  const { pages = 1, top = 0 } = history.state ?? {};
  shown?.stopping.abort();
  shown = listing;
  $("#title").textContent = listing.view.title;
  items.setAttribute("aria-busy", true); // the old photos stay until the new ones come, so nothing flashes
  say(null, "Loading…");
  listing.ready = listing.fetch(pages).then(
    () => listing === shown && install(listing, () => top),
    (error) => fail(listing, error),
  );
  return listing.ready;
}

function install(listing, topOf) {
  const { view, loaded } = listing;
  const focused = allCards().find(({ node }) => node.contains(document.activeElement));
  shown = listing;
  listing.list = el("ul", { class: view.list }, loaded.flat().map(view.draw));
  items.replaceChildren(listing.list);
  items.setAttribute("aria-busy", false);
  const isEmpty = !listing.list.children.length;
  $("#export").hidden = isEmpty || !["results", "library"].includes(view.name);
  $("#purge").hidden = isEmpty || view.name !== "removed";
  $("#find-duplicates").hidden = view.name !== "duplicates";
  $("#update").hidden = true;
  say(...(isEmpty ? view.empty : []));
  scrollTo(0, topOf());
  if (focused) (cardOf(focused.image.id)?.node.querySelector(".photo") ?? $("#listing")).focus({ preventScroll: true });
  watchEnd();
}

async function fail(listing, error) {
  if (listing !== shown || listing.stopping.signal.aborted) return;
  listing.failed = true;
  if (!listing.list) install(listing, () => 0);
  const gone = error.status === 404 ? await removedExamples(listing.state) : [];
  if (listing !== shown) return;
  if (gone.includes(listing.state.id)) {
    const clear = el("button", { onclick: () => searchBy(null) }, "Clear the query");
    say("The query photo is no longer in the library", "It has been removed, or its file has gone.", clear);
  } else if (gone.length) {
    const without = (side) => listing.state[side].filter((id) => !gone.includes(id));
    toast("An example is no longer in the library, and has been left out.");
    go({ like: without("like"), unlike: without("unlike") }, { replace: true });
  } else {
    say("That did not work", error.message, el("button", { onclick: () => showListing(current(), true) }, "Try again"));
  }
}

async function removedExamples({ id, like, unlike }) {
  const ids = [id, ...like, ...unlike].filter((example) => example && !isUpload(example));
  const answers = await Promise.allSettled(ids.map((example) => call("GET", `images/${example}`)));
  return ids.filter((_, n) => answers[n].reason?.status === 404);
}

/** Loads the same pages again. Changes are shown at once where that disturbs nothing, and are otherwise offered. */
export const follow = oneAtATime(async (insist = false) => {
  const old = shown;
  await old.ready;
  if (old.failed) return showListing(current(), true);
  if (!insist && !$("#update").hidden) return;
  const fresh = await new Listing(old.state).fetch(Math.max(old.loaded.length, 1));
  if (old !== shown || (!insist && !differ(old, fresh))) return;
  const undisturbed = scrollY < 50 && !old.changedHere.size && old.view.name !== "results" && !$("#detail").open;
  if (!(insist || undisturbed || !old.list.children.length || !old.view.imagesOf)) {
    $("#update").hidden = false;
    return;
  }
  const [top, tops] = [scrollY, allCards().map(({ image, node }) => [image.id, node.getBoundingClientRect().top])];
  install(fresh, () => {
    const [id, was] = (top >= 50 && tops.find(([id, was]) => was > 0 && cardOf(id))) || [];
    return id ? scrollY + cardOf(id).node.getBoundingClientRect().top - was : top;
  });
});

/** What has been changed on this page is shown already, and so does not count. */
function differ(old, fresh) {
  if (!old.view.imagesOf) return JSON.stringify(old.loaded) !== JSON.stringify(fresh.loaded);
  const [before, after] = [old, fresh].map(({ loaded, view }) =>
    loaded
      .flat()
      .map(view.imagesOf)
      .filter((images) => !images.some(({ id }) => old.changedHere.has(id)))
      .map((images) =>
        JSON.stringify(images.map(({ id, sha256, name, offline, tags }) => [id, sha256, name, offline, tags])),
      ),
  );
  const length = old.changedHere.size ? Math.min(before.length, after.length) : Math.max(before.length, after.length);
  return before.slice(0, length).join() !== after.slice(0, length).join();
}

function say(title, text, action) {
  notice.replaceChildren(
    ...[title && el("strong", {}, title), text && el("p", { class: "muted" }, text), action].filter(Boolean),
  );
}

const nearEnd = new IntersectionObserver(
  (entries) => entries.at(-1).isIntersecting && shown.list && !shown.failed && shown.more(),
  { rootMargin: "600px" },
);

function watchEnd() {
  nearEnd.disconnect();
  nearEnd.observe(notice);
}

function rememberPlace() {
  const isCurrent = shown?.list && asQuery(shown.state) === asQuery({ ...current(), open: null });
  if (isCurrent) history.replaceState({ ...history.state, pages: shown.loaded.length || 1, top: scrollY }, "");
}

let settling;
history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(settling);
  settling = setTimeout(rememberPlace, 200);
});
addEventListener("leaving", rememberPlace);
addEventListener("imagechange", ({ detail }) => shown.changedHere.add(detail.id));
$("#update").onclick = () => follow(true);
