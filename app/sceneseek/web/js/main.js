// Signs in, then shows the current state whenever it changes.

import "./dropping.js";
import "./first_results.js";
import "./review.js";
import { showColours } from "./colours.js";
import { showControls } from "./controls.js";
import { openDetail, showDetail } from "./detail.js";
import { $ } from "./dom.js";
import { showQueryCrop } from "./query_crop.js";
import { showListing } from "./listing.js";
import { toast } from "./messages.js";
import { showPaint } from "./paint.js";
import { showParts } from "./search_parts.js";
import { showPhrase } from "./phrase.js";
import { showQuery } from "./query.js";
import { keepLinkedCrops, showPinned } from "./pins.js";
import { showShapes } from "./shapes.js";
import { showStarts } from "./starting_points.js";
import { signIn } from "./session.js";
import { current, go, malformed } from "./state.js";
import { keepPolling } from "./polling.js";

const PANELS = [
  showQuery,
  showQueryCrop,
  showShapes,
  showStarts,
  showPaint,
  showPhrase,
  showControls,
  showColours,
  showParts,
  showPinned,
];

async function show() {
  const state = current();
  $("#panel").hidden = Boolean(state.view);
  for (const link of document.querySelectorAll("nav [data-view]"))
    link.ariaCurrent = link.dataset.view === (state.view ?? "") ? "page" : null;
  for (const showPanel of PANELS) showPanel(state);
  const isOpening = state.open && !$("#detail").open;
  if (!isOpening) showDetail();
  await showListing(state);
  if (isOpening) await openDetail();
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  toast(event.reason.message);
});
addEventListener("click", (event) => {
  const link = event.target.closest("a[data-view]");
  if (link && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    $("#menu").hidePopover();
    go({ view: link.dataset.view }, { from: {} });
  }
  event.target.closest("[data-close]")?.closest("dialog").close();
});
$(".skip").onclick = (event) => {
  event.preventDefault(); // following it would add an entry to the history
  $("#listing").focus();
};

await signIn();
addEventListener("statechange", show);
for (const event of ["reconnect", "librarychange"]) addEventListener(event, () => showQuery(current()));
if (malformed().length) toast(`This link is damaged, so these parts of it are left out: ${malformed().join(", ")}.`);
show();
keepPolling();
keepLinkedCrops(current());
