// Taking photos away. The dialog says which and how many, and exactly those are exported.

import { call, pack, refusal } from "./api.js";
import { shownImages } from "./cards.js";
import { $, el, oneAtATime, plural } from "./dom.js";
import { toast } from "./messages.js";
import { current, filterFields, isSearch } from "./state.js";

let choices = [];

/** Through a form in a hidden frame: the browser streams the file to disk, and a refusal cannot replace the page. */
export function download(method, path, fields = {}) {
  const name = `download-${Math.random()}`;
  const frame = el("iframe", { name, hidden: "" });
  const inputs = [...pack(fields)].map(([name, value]) => el("input", { name, value }));
  const form = el("form", { method, action: path, target: name, hidden: "" }, inputs);
  document.body.append(frame, form);
  frame.onload = () => {
    if (frame.contentDocument?.URL === "about:blank") return;
    toast(`The download failed. ${refusal(0, frame.contentDocument?.querySelector("pre")?.textContent).message}`);
    frame.remove();
  };
  form.submit();
  form.remove();
}

async function counted({ ids, ...filters }, describe) {
  const tally = await call("POST", "export/count", { form: { ids, ...filters } });
  return {
    ...tally,
    label: describe(tally.images),
    fields: { ...filters, ids: ids?.filter((id) => !tally.gone.includes(id)) },
  };
}

function choicesFor(state) {
  const filters = filterFields(state);
  const active = Object.keys(filters).filter((name) => filters[name]);
  const which =
    active.join() === "tags" ? `tagged “${state.tags}”` : active.length ? "that pass the filters" : "in the library";
  const all = () => counted(filters, (count) => `${plural(count, "photo")} ${which}`);
  if (!isSearch(state)) return [all()];
  const ids = [...new Set(shownImages().flatMap(({ id, duplicates = [] }) => [id, ...duplicates]))];
  const loaded = () =>
    counted({ ids }, (count) => `${plural(count, "photo")}: the results loaded so far, with their stacks`);
  const results = ids.length ? [loaded()] : [];
  return state.tags ? [all(), ...results] : [...results, ...(active.length ? [all()] : [])];
}

const chosen = () => choices[$("#export-choices :checked")?.value];

function warn() {
  const { images = 0, offline, gone = [] } = chosen() ?? {};
  $("#export-warning").textContent = [
    offline && `Offline, and so missing from a zip or its sidecars: ${plural(offline, "photo")}.`,
    gone.length && `No longer in the library, and left out: ${plural(gone.length, "photo")}.`,
  ]
    .filter(Boolean)
    .join(" ");
  for (const button of $("#export-formats").children) button.disabled = !images;
}

$("#export").onclick = oneAtATime(async () => {
  choices = await Promise.all(choicesFor(current()));
  $("#export-choices").replaceChildren(
    ...choices.map(({ label }, value) =>
      el(
        "label",
        { class: "check" },
        el("input", { type: "radio", name: "which", value, ...(!value && { checked: "" }) }),
        label,
      ),
    ),
  );
  warn();
  $("#exporting").showModal();
});
$("#export-choices").onchange = warn;
$("#export-formats").onclick = ({ target }) => {
  if (!target.value) return;
  download("post", `export/${target.value}`, chosen().fields);
  $("#exporting").close();
};
