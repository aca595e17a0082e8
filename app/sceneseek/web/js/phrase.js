// The search box. It looks in the pictures while words are on, and otherwise in names, tags and captions.

import { $ } from "./dom.js";
import { go } from "./state.js";

const box = $("#search").elements.phrase;
const wordsAreOn = () => document.body.classList.contains("with-words");

export function showPhrase(state, unseen = 0) {
  const phrase = state.text ?? state.keyword;
  if (box !== document.activeElement) box.value = phrase ?? "";
  box.placeholder = wordsAreOn() ? "Search for what a photo shows" : "Search names, tags and captions";
  $("#search-in").hidden = !phrase;
  if (phrase) $(`#search-in [value=${state.text ? "text" : "keyword"}]`).checked = true;
  const off = "This searches names, tags and captions. To search by what photos show, run “sceneseek enable words”.";
  const late = unseen && (state.text || state.different_subject) && `Photos not yet seen: ${unseen.toLocaleString()}.`;
  const hint = wordsAreOn() ? late : phrase && off;
  Object.assign($("#search-hint"), { hidden: !hint, textContent: hint || "" });
}

function search() {
  const name = wordsAreOn() ? $("#search-in :checked").value : "keyword";
  go({ view: null, text: null, keyword: null, [name]: box.value.trim() });
}

$("#search").onsubmit = (event) => search(event.preventDefault());
$("#search-in").onchange = search;
box.oninput = () => box.value || search();
