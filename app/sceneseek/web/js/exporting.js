// Taking photos away. The dialog says which and how many, and exactly those are exported.

import { call, encodeFields, requestError } from "./api.js";
import { asText } from "./boxes.js";
import { shownImages } from "./cards.js";
import { $, el, oneAtATime, plural } from "./dom.js";
import { labels } from "./library.js";
import { toast } from "./messages.js";
import { cropOf, isPinnedElsewhere, listedTag, pinTag, pinnedCropOf } from "./pins.js";
import { current, filterFields, isSearch } from "./state.js";

const MAX_PICKS = 2000; // more than so many photos are exported by their filters, without being listed first
const CROPS_ELSEWHERE = "To have the crops from another browser, open the address of its “Pinned” here.";
let choices = [];

/** Downloads through a form in a hidden frame, so that the file streams to disk and an error cannot replace the page. */
export function download(method, path, fields = {}) {
  const name = `download-${Math.random()}`;
  const frame = el("iframe", { name, hidden: "" });
  const inputs = [...encodeFields(fields)].map(([name, value]) => el("input", { name, value }));
  const form = el("form", { method, action: path, target: name, hidden: "" }, inputs);
  document.body.append(frame, form);
  frame.onload = () => {
    if (frame.contentDocument?.URL === "about:blank") return;
    toast(`The download failed. ${requestError(0, frame.contentDocument?.querySelector("pre")?.textContent).message}`);
    frame.remove();
  };
  form.submit();
  form.remove();
}

/** A choice of particular photos. `picks` are `{ id, box }`, and `describe` names their count. */
async function picked(picks, describe) {
  const tally = await call("POST", "export/count", { json: { ids: picks.map(({ id }) => id) } });
  const present = picks.filter(({ id }) => !tally.gone.includes(id));
  const crops = present.filter(({ box }) => box).length;
  const cropped = crops ? `, ${crops < present.length ? crops : "all"} of them cropped` : "";
  return {
    ...tally,
    crops,
    label: describe(plural(tally.images, "photo")) + cropped,
    whole: { ids: present.map(({ id }) => id) },
    cropped: { picks: present.map(({ id, box }) => (box ? `${id}:${asText(box)}` : id)) },
  };
}

/** The crop that a photo is exported with under a tag: as it is shown if that tag is listed, or else as it was pinned. */
function cropUnder(tag, image) {
  if (!tag) return null;
  return tag === listedTag(current()) ? cropOf(image) : pinnedCropOf(image, tag);
}

/** A choice of all that pass some filters. */
async function passing(filters, describe) {
  const tally = await call("POST", "export/count", { form: filters });
  if (tally.images > MAX_PICKS)
    return { ...tally, label: describe(plural(tally.images, "photo")), whole: filters, cropped: filters };
  const images = [];
  for (let cursor; cursor !== null;) {
    const page = await call("GET", "images", { query: { ...filters, limit: 1000, cursor } });
    images.push(...page.items);
    cursor = page.next;
  }
  const picks = images.map((image) => ({ id: image.id, box: cropUnder(filters.tags, image) }));
  const elsewhere = images.filter((image) => isPinnedElsewhere(image, filters.tags)).length;
  return { ...(await picked(picks, describe)), elsewhere };
}

function loaded({ aspect }) {
  const images = shownImages();
  if (aspect) {
    const picks = images.map((image) => ({ id: image.id, box: cropOf(image) }));
    return picked(picks, (photos) => `${photos}: the results loaded so far`);
  }
  const ids = new Set(images.flatMap(({ id, duplicates = [] }) => [id, ...duplicates]));
  return picked(
    [...ids].map((id) => ({ id })),
    (photos) => `${photos}: the results loaded so far, with their stacks`,
  );
}

/** Lists what could be exported from a view, with the likeliest choice first. */
function choicesFor(state) {
  const filters = filterFields(state);
  const active = Object.keys(filters).filter((name) => filters[name]);
  const tagged = (tag) => passing({ tags: tag }, (photos) => `${photos} tagged “${tag}”`);
  const which = active.length ? "that pass the filters" : "in the library";
  const all = () =>
    active.join() === "tags" ? tagged(state.tags) : passing(filters, (photos) => `${photos} ${which}`);
  const pins = labels.tags[pinTag()] && state.tags !== pinTag() ? [tagged(pinTag())] : [];
  if (!isSearch(state)) return [all(), ...pins];
  if (listedTag(state)) return [all(), loaded(state), ...pins];
  if (state.tags) return [loaded(state), all(), ...pins];
  return [...pins, loaded(state), ...(active.length ? [all()] : [])];
}

const chosen = () => choices[$("#export-choices :checked")?.value];

function warn() {
  const { images = 0, crops, offline, elsewhere, gone = [] } = chosen() ?? {};
  $("#export-warning").textContent = [
    offline && `Offline, and so missing from a zip or its sidecars: ${plural(offline, "photo")}.`,
    gone.length && `No longer in the library, and left out: ${plural(gone.length, "photo")}.`,
    elsewhere && `Not pinned in this browser, and so exported whole: ${plural(elsewhere, "photo")}. ${CROPS_ELSEWHERE}`,
  ]
    .filter(Boolean)
    .join(" ");
  $("#export-crops").hidden = !crops;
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
addEventListener("popstate", () => $("#exporting").close()); // its choices belong to the listing that is left
$("#export-choices").onchange = warn;
$("#export-formats").onclick = ({ target }) => {
  if (!target.value) return;
  download("post", `export/${target.value}`, target.matches(".cropped") ? chosen().cropped : chosen().whole);
  $("#exporting").close();
};
