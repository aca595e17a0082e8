// Signs in, then shows the current state whenever it changes.

import "./dropping.js";
import "./tools.js";
import { showColours } from "./colours.js";
import { showControls } from "./controls.js";
import { showDetail } from "./detail.js";
import { $, toast } from "./dom.js";
import { showFrame } from "./frame.js";
import { showListing } from "./listing.js";
import { showPaint } from "./paint.js";
import { showPhrase } from "./phrase.js";
import { showQuery } from "./query.js";
import { signIn } from "./session.js";
import { current, go } from "./state.js";
import { watch } from "./watching.js";

async function show() {
  const state = current();
  $("#panel").hidden = Boolean(state.view);
  for (const link of document.querySelectorAll("nav [data-view]"))
    link.ariaCurrent = link.dataset.view === (state.view ?? "") ? "page" : null;
  for (const part of [showQuery, showFrame, showPaint, showPhrase, showControls, showColours]) part(state);
  if (!state.open) showDetail(state);
  await showListing(state);
  if (state.open) await showDetail(current());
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
addEventListener("reconnect", () => showQuery(current()));
show();
watch();
