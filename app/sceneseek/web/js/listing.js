// The main area. It loads the current view as it is scrolled, and keeps it true to the library.

import { isOutage } from "./api.js";
import { allCards, cardOf, updateCards } from "./cards.js";
import { $, el } from "./dom.js";
import { say, sayWhyEmpty, sayWhyFailed } from "./notice.js";
import { holdingPlace, rememberPlace, rememberedPlace, scrollToPlace } from "./scrolling.js";
import { current, listingOf } from "./state.js";
import { viewOf } from "./views.js";

const DEEPEST_LINK = 1000; // the items that are loaded, at most, to reach a photo that a link opens
const area = $("#items");
let shown; // the listing on the page, or on its way there

/** One reading of a view from the server, as far as it has got. */
class Reading {
  items = [];
  pages = 0;
  done = false;

  constructor(view, signal) {
    this.source = view.pages(signal);
  }

  async upTo(pages) {
    while (this.pages < pages && !this.done) {
      const { items, last } = (await this.source.next()).value;
      this.items.push(...items);
      this.pages += 1;
      this.done = last;
    }
    return this;
  }
}

class Listing {
  items = []; // those that are drawn
  changedHere = new Set(); // the ids of the images that this page has changed
  changes = 0; // how many such changes there have been
  isOutdated = false; // the library has changed since the reading began
  isRefreshQueued = false; // a refresh is in the queue
  failed = false;
  stopping = new AbortController();
  #queue = Promise.resolve();

  constructor(state) {
    this.state = state;
    this.view = viewOf(state);
  }

  /** Runs the listing's tasks one after another, for as long as it is the one shown. */
  enqueue(task) {
    const run = () => this === shown && task();
    this.#queue = this.#queue.then(run).catch((error) => this.#fail(error));
    return this.#queue;
  }

  async open(place) {
    this.reading = await this.#read(place?.pages ?? 1);
    this.#draw();
    scrollToPlace(place);
  }

  async more() {
    // Offsets shift when photos come or go, so the pages so far are read again. A cursor stays good.
    if (this.failed || (this.isOutdated && this.view.pagesByOffset)) await this.refresh();
    await this.reading.upTo(this.reading.pages + 1);
    this.stopping.signal.throwIfAborted();
    this.#extend();
  }

  /** Brings every card up to date. Where other photos now belong, it redraws if that disturbs nothing, or offers to. */
  async refresh(forceRedraw = false) {
    const changes = this.changes;
    const fresh = await this.#read(this.reading?.pages ?? 1);
    const differs = this.#differsFrom(fresh);
    const redraws = forceRedraw || !this.items.length || (differs && this.#isUndisturbed());
    if (redraws || !differs || this.failed || this.view.pagesByOffset) this.reading = fresh;
    if (redraws) return holdingPlace(() => this.#draw());
    // An answer that was under way while this page changed a photo would undo that change.
    if (changes === this.changes) updateCards(fresh.items.flatMap(this.view.imagesOf));
    $("#update").hidden = !differs;
    this.#extend();
  }

  async #read(pages) {
    this.isOutdated = false;
    const reading = await new Reading(this.view, this.stopping.signal).upTo(pages);
    this.stopping.signal.throwIfAborted();
    return reading;
  }

  #idsIn = (items) => items.flatMap(this.view.imagesOf).map(({ id }) => id);

  /** Whether a fresh reading has other photos. One removed or untagged here does not count: its card stays, for Undo. */
  #differsFrom(fresh) {
    if (this.view.name === "activity") return JSON.stringify(this.items) !== JSON.stringify(fresh.items);
    const now = this.#idsIn(fresh.items);
    const listed = new Set(now);
    const touched = this.items.filter((item) => this.#idsIn([item]).some((id) => this.changedHere.has(id)));
    const lingering = new Set(this.#idsIn(touched).filter((id) => !listed.has(id)));
    const before = this.#idsIn(this.items).filter((id) => !lingering.has(id));
    const compared = fresh.done ? before : before.slice(0, now.length);
    return compared.some((id, n) => id !== now[n]);
  }

  #isUndisturbed() {
    if (this.view.name === "activity") return true;
    return scrollY < 50 && !this.changedHere.size && this.view.name !== "results" && !$("#detail").open;
  }

  #draw() {
    const { name, list, draw } = this.view;
    const focused = allCards().find(({ node }) => node.contains(document.activeElement));
    this.items = [...(this.reading?.items ?? [])];
    this.changedHere.clear();
    this.list = el("ul", list, this.items.map(draw));
    area.replaceChildren(this.list);
    area.ariaBusy = false;
    $("#export").hidden = !this.items.length || !["results", "library"].includes(name);
    $("#purge").hidden = !this.items.length || name !== "removed";
    $("#find-duplicates").hidden = name !== "duplicates";
    $("#update").hidden = true;
    if (focused)
      (cardOf(focused.image.id)?.node.querySelector(".photo") ?? $("#listing")).focus({ preventScroll: true });
    if (this.reading) this.#finishDrawing();
  }

  /** Adds the items of the reading that come after the last one drawn. */
  #extend() {
    const drawn = new Set(this.#idsIn(this.items));
    const isDrawn = (item) => this.view.name === "activity" || this.#idsIn([item]).some((id) => drawn.has(id));
    const added = this.reading.items.slice(this.reading.items.findLastIndex(isDrawn) + 1);
    this.items.push(...added);
    this.list.append(...added.map(this.view.draw));
    this.#finishDrawing();
  }

  #finishDrawing() {
    this.failed = false;
    if (!this.items.length) sayWhyEmpty(this.state, this.view, this.stopping.signal);
    else say(null, this.reading.done && this.view.ending?.(this.reading.items));
    nearEnd.disconnect();
    if (!this.reading.done) nearEnd.observe($("#notice"));
    dispatchEvent(new Event("listingchange"));
  }

  #fail(error) {
    if (this !== shown) return;
    this.failed = true;
    nearEnd.disconnect();
    if (!isOutage(error)) this.reading = null; // what is drawn is no longer the answer
    if (!this.reading) this.#draw();
    return sayWhyFailed(this.state, error, () => refreshListing(), this.stopping.signal);
  }
}

/** Shows a state, unless only its open photo has changed. The search that it replaces is broken off. */
export async function showListing(state) {
  if (shown && listingOf(shown.state) === listingOf(state)) return shown.enqueue(() => {});
  const [listing, place] = [new Listing(state), rememberedPlace()];
  shown?.stopping.abort();
  shown = listing;
  $("#title").textContent = listing.view.title;
  area.ariaBusy = true; // the old photos stay until the new ones come, so nothing flashes
  say(null, "Loading…");
  return listing.enqueue(() => listing.open(place));
}

export const hasMore = () => Boolean(shown.reading && !shown.reading.done);

export function loadMore() {
  const [listing, count] = [shown, shown.items.length];
  return listing.enqueue(() => hasMore() && listing.items.length === count && listing.more());
}

/** Loads further pages until a photo has a card, as when a link opens one from far down. */
export async function reveal(id) {
  const listing = shown;
  while (listing === shown && !cardOf(id)) {
    const stack = allCards().find(({ image }) => image.duplicates?.includes(Number(id)));
    if (stack) return stack.unfold(Number(id));
    if (!hasMore() || listing.failed || listing.items.length >= DEEPEST_LINK) return;
    await loadMore();
  }
}

/** Reads the listing again. With `forceRedraw`, it is redrawn even if that moves what the reader is looking at. */
export function refreshListing(forceRedraw = false) {
  const listing = shown;
  if (listing.isRefreshQueued && !forceRedraw) return;
  listing.isRefreshQueued = true;
  return listing.enqueue(() => {
    listing.isRefreshQueued = false;
    return listing.refresh(forceRedraw);
  });
}

const nearEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && loadMore(), {
  rootMargin: "600px",
});

function remember() {
  if (shown?.reading && listingOf(shown.state) === listingOf(current())) rememberPlace(shown.reading.pages);
}

let scrollTimer;
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(remember, 200);
});
addEventListener("leaving", remember);
addEventListener("librarychange", () => (shown.isOutdated = true));
addEventListener("imagechange", ({ detail }) => {
  shown.changedHere.add(detail.id);
  shown.changes += 1;
  shown.isOutdated = true;
});
$("#update").onclick = () => refreshListing(true);
