// How to match, and the filters. The URL holds only what differs from the defaults.

import { call } from "./api.js";
import { $, el, showValue } from "./dom.js";
import { labels } from "./library.js";
import { FILTERS, current, go } from "./state.js";

const DEFAULTS = { weight: "0.5", mirror: "false", collapse: "true", different_subject: "false" };
const forms = [$("#matching"), $("#filter-fields")];
const filters = $("#filter-fields").elements;
let editing; // the field that made the latest entry in the history, for as long as it has the focus

export function showControls(state) {
  const counted = (counts) => Object.entries(counts).map(([name, n]) => [name, `${name} (${n.toLocaleString()})`]);
  offer(filters.collection, "Any", counted(labels.collections), state.collection);
  offer(filters.tags, "Any", counted(labels.tags), state.tags);
  offer(filters.not_tags, "None", counted(labels.tags), state.not_tags);
  offer(filters.root, "Any", Object.entries(labels.roots), state.root);
  filters.root.closest("label").hidden = filters.root.length < 2;
  for (const control of forms.flatMap((form) => [...form.elements])) {
    const value = state[control.name] ?? DEFAULTS[control.name] ?? "";
    if (control.type === "checkbox") control.checked = value === "true";
    else showValue(control, value);
  }
  const count = FILTERS.filter((name) => name !== "value" && state[name]).length;
  $("#filter-count").textContent = count || "";
  $("#clear-filters").hidden = !count;
}

/** `choices` are pairs of a value and its label. The chosen value is offered even if no photo has it. */
function offer(select, nothing, choices, chosen = "") {
  const all = new Map([["", nothing], ...choices]);
  if (!all.has(chosen)) all.set(chosen, chosen);
  const options = [...all].map(([value, label]) => el("option", { value }, label));
  const isSame = options.length === select.length && options.every((option, n) => option.isEqualNode(select[n]));
  if (!isSame) select.replaceChildren(...options); // which would close the list, if it is open
  select.value = chosen;
}

async function suggestFolders() {
  const containing = filters.folder.value;
  const folders = await call("GET", "folders", { query: { containing } });
  if (containing === filters.folder.value)
    $("#folder-names").replaceChildren(...folders.map((value) => el("option", { value })));
  return folders;
}

for (const form of forms) {
  form.onsubmit = (event) => event.preventDefault();
  form.onchange = async ({ target }) => {
    // A date changes with every key. A half-typed one is passed over in silence, and the rest share one entry.
    const isDate = target.type === "date";
    if (!(isDate ? target.checkValidity() : target.reportValidity())) return;
    // Part of a folder's path will do: it stands for the best suggestion.
    if (target === filters.folder && target.value) target.value = (await suggestFolders())[0] ?? target.value;
    const value = target.type === "checkbox" ? String(target.checked) : target.value;
    go({ [target.name]: value === DEFAULTS[target.name] ? null : value }, { replace: isDate && target === editing });
    editing = target;
  };
  form.addEventListener("focusout", () => (editing = null));
}
filters.folder.onfocus = filters.folder.oninput = suggestFolders;
$("#clear-filters").onclick = () => go(Object.fromEntries(FILTERS.map((name) => [name, null])));
addEventListener("statechange", () => (editing = null));
addEventListener("labelschange", () => showControls(current()));
