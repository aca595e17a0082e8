// The search box. It looks in the pictures while words are on, and otherwise in names, tags and captions.

import { $, showValue } from "./dom.js";
import { current, go } from "./state.js";

const box = $("#search").elements.phrase;
let service = {}; // its latest answer about its health

export function showPhrase(state) {
  const { words, unseen } = service;
  const phrase = state.text ?? state.keyword;
  showValue(box, phrase ?? "");
  box.placeholder = words ? "Search for what a photo shows" : "Search names, tags and captions";
  $("#search-in").hidden = !phrase;
  $(`#search-in [value=${state.keyword && !state.text ? "keyword" : "text"}]`).checked = true;
  const off = "This searches names, tags and captions. To search by what photos show, run “sceneseek enable words”.";
  const late = unseen && (state.text || state.different_subject) && `Photos not yet seen: ${unseen.toLocaleString()}.`;
  const hint = words ? late : service.status && phrase && off;
  Object.assign($("#search-hint"), { hidden: !hint, textContent: hint || "" });
}

export function showWords(health) {
  service = health;
  document.body.classList.toggle("with-words", Boolean(health.words));
  showPhrase(current());
}

function search() {
  const name = service.words ? $("#search-in :checked").value : "keyword";
  go({ view: null, text: null, keyword: null, [name]: box.value.trim() });
}

$("#search").onsubmit = (event) => search(event.preventDefault());
$("#search-in").onchange = search;
box.addEventListener("search", () => box.value || search()); // the box's own button has emptied it
