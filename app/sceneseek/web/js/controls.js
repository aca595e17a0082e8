// How to match, and the filters. The URL holds only what differs from the defaults.

import { call } from "./api.js";
import { $, el } from "./dom.js";
import { labels } from "./library.js";
import { FILTERS, current, go } from "./state.js";

const DEFAULTS = { weight: "0.5", mirror: "false", collapse: "true", different_subject: "false" };
const forms = [$("#matching"), $("#filter-fields")];
const filters = $("#filter-fields").elements;

export function showControls(state) {
  for (const name of ["collection", "tags", "not_tags"]) {
    const known = {
      ...(state[name] && { [state[name]]: 0 }),
      ...labels[name === "collection" ? "collections" : "tags"],
    };
    const options = Object.entries(known).map(([value, count]) =>
      el("option", { value }, `${value} (${count.toLocaleString()})`),
    );
    filters[name].replaceChildren(el("option", { value: "" }, name === "not_tags" ? "None" : "Any"), ...options);
  }
  for (const control of forms.flatMap((form) => [...form.elements])) {
    const value = state[control.name] ?? DEFAULTS[control.name] ?? "";
    const beingTyped = control === document.activeElement && control.matches("input:not([type=range])");
    if (control.type === "checkbox") control.checked = value === "true";
    else if (!beingTyped) control.value = value;
  }
  const count = FILTERS.filter((name) => name !== "value" && state[name]).length;
  $("#filter-count").textContent = count || "";
  $("#clear-filters").hidden = !count;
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
    if (!target.reportValidity()) return;
    // Part of a folder's path will do: it stands for the best suggestion.
    if (target === filters.folder && target.value) target.value = (await suggestFolders())[0] ?? target.value;
    const value = target.type === "checkbox" ? String(target.checked) : target.value;
    go({ [target.name]: value === DEFAULTS[target.name] ? null : value });
  };
}
filters.folder.onfocus = filters.folder.oninput = suggestFolders;
$("#clear-filters").onclick = () => go(Object.fromEntries(FILTERS.map((name) => [name, null])));
addEventListener("labelschange", () => showControls(current()));
