// One photo, large, with its details and what can be done to it.

import { asText, pixelsOf } from "./boxes.js";
import { cardOf, closenessWord, shownImages, voteButtons } from "./cards.js";
import { $, el, iconButton, oneAtATime, refill } from "./dom.js";
import { download } from "./exporting.js";
import { recordOf, remove, setTag } from "./library.js";
import { hasMore, loadMore, reveal } from "./listing.js";
import { toast } from "./messages.js";
import { cropOf, moveCrop, pinButton, pinState } from "./pins.js";
import { clearStage, moveWipe, showStage } from "./stage.js";
import { current, go, listingOf, searchLike } from "./state.js";

const dialog = $("#detail");
const views = $("#detail-views");
let image; // the one that is shown
let infoKey; // all that its details were drawn from
let cameFromPanel;

/** Shows the open photo at once, and then finds it in the listing, which gives its neighbours and its match. */
export async function openDetail() {
  await showDetail();
  if (!current().open) return;
  await reveal(current().open);
  await showDetail();
}

/** Shows the photo that the URL names as open. On closing, the focus goes to the card of the one seen last. */
export async function showDetail() {
  const { open, show, id, paint } = current();
  if (!open) {
    if (!image) return;
    dialog.close();
    clearStage();
    if (!cameFromPanel) cardOf(image.id)?.node.querySelector(".caption").focus();
    image = infoKey = null;
    return;
  }
  const wanted = cardOf(open)?.image ?? (await recordOf(open).catch(closeIfGone));
  if (!wanted || current().open !== open) return;
  image = wanted;
  const isCompared = Boolean((id || paint) && (image.leader ?? image).closeness != null);
  const offered = { photo: true, wipe: isCompared && id, why: isCompared }; // paint has no picture to wipe against
  const chosen = offered[show] ? show : "photo";
  views.hidden = !isCompared;
  for (const button of views.children) {
    button.hidden = !offered[button.value];
    button.ariaPressed = button.value === chosen;
  }
  $("#previous").disabled = !neighbour(-1);
  $("#next").disabled = !(neighbour(1) || (cardOf(open) && hasMore()));
  const box = cropOf(image);
  views.firstElementChild.textContent = box ? "Crop" : "Photo";
  $("#download").hidden = image.offline;
  $("#download").textContent = box ? "Download original" : "Download";
  $("#download-crop").hidden = image.offline || !box;
  $("#reset-crop").hidden = !image.box;
  $("#reset-crop").disabled = asText(box) === asText(image.box);
  $("#more-like").classList.toggle("primary", !box);
  $("#copy-path").textContent = image.path ? "Copy path" : "Copy name";
  showInfo();
  if (!dialog.open) {
    cameFromPanel = $("#panel").contains(document.activeElement);
    dialog.showModal();
  }
  await showStage(image, chosen);
}

function closeIfGone(error) {
  if (error.status !== 404) throw error;
  toast("That photo is no longer in the library.");
  go({ open: null }, { replace: true });
}

const EXPOSURE = new Map([
  ["focal_length", (millimetres) => ["Focal length", `${millimetres} mm`]],
  ["aperture", (number) => ["Aperture", `f/${number}`]],
  ["iso", (speed) => ["ISO", `${speed}`]],
]);

function metadataLine([key, value]) {
  if (typeof value === "number" && EXPOSURE.has(key)) return EXPOSURE.get(key)(value);
  return [key, typeof value === "string" ? value : JSON.stringify(value)];
}

/** A crop that was resized by hand may be smaller than the search asks for. */
function cropLine(box) {
  const [width, height] = pixelsOf(box, image);
  const { min_width = 0, min_height = 0 } = current();
  const isTooSmall = width < min_width || height < min_height;
  return `${width} × ${height}${isTooSmall ? ", smaller than the filters ask for" : ""}`;
}

function showInfo() {
  const box = cropOf(image);
  const size = image.bytes < 1e6 ? `${Math.ceil(image.bytes / 1e3)} kB` : `${(image.bytes / 1e6).toFixed(1)} MB`;
  const closeness = [
    image.closeness != null && `${closenessWord(image)}, ${Math.round(100 * image.closeness)}%`,
    image.mirrored && "when mirrored",
    image.box && asText(box) !== asText(image.box) && "before the crop was moved",
  ];
  const info = [
    ["Closeness", closeness[0] && closeness.filter(Boolean).join(", ")],
    ["Distance", image.distance?.toFixed(3).concat(image.pcd == null ? "" : ` (PCD ${image.pcd.toFixed(1)})`)],
    ["Title", image.title],
    ["Caption", image.caption !== image.title && image.caption],
    ["Rating", image.rating < 0 ? "Rejected" : "★".repeat(image.rating ?? 0)],
    ["Crop", box && cropLine(box)],
    ["Size", `${image.width} × ${image.height}, ${size}`],
    ["Taken", image.taken && new Date(image.taken).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })],
    ["Path", `${image.path ?? `Uploaded as ${image.name}`}${image.offline ? " (offline)" : ""}`],
    ["Collection", image.collection],
    ...Object.entries(image.metadata).map(metadataLine),
  ];
  const key = JSON.stringify([image, box, pinState(image), listingOf(current())]);
  if (key === infoKey) return; // redrawing would drop a selection, or a click that is under way
  infoKey = key;
  refill($("#detail-actions"), [...voteButtons(image), pinButton(image)]);
  $("#detail-name").textContent = image.name.split("/").at(-1);
  $("#detail-info").replaceChildren(
    ...info.filter(([, value]) => value).flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]),
  );
  $("#detail-tags").replaceChildren(
    ...image.tags.map((tag) =>
      el(
        "li",
        {},
        tag,
        iconButton("close", `Remove the tag ${tag}`, () => setTag(image, tag, false), "writer"),
      ),
    ),
  );
}

function neighbour(by) {
  const images = shownImages();
  const place = images.indexOf(image);
  return place >= 0 && images[place + by];
}

async function step(by) {
  if (by > 0 && !neighbour(by)) await loadMore();
  if (neighbour(by) && dialog.open) go({ open: neighbour(by).id }, { replace: true });
}

/** Back, if this page opened it, so that the history is as it was before. */
const close = () => (history.state?.opened ? history.back() : go({ open: null }, { replace: true }));

dialog.addEventListener("close", () => !dialog.open && current().open && close());
for (const button of views.children) {
  button.onclick = () =>
    go({ open: image.id, show: button.value === "photo" ? null : button.value }, { replace: true });
}
$("#previous").onclick = () => step(-1);
$("#next").onclick = () => step(1);
addEventListener("keydown", ({ key, target, altKey, metaKey }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by && dialog.open && !target.matches("input") && !altKey && !metaKey) return moveWipe(by) || step(by);
});
$("#download").onclick = () => download("get", `images/${image.id}/original`);
$("#download-crop").onclick = () => download("get", `images/${image.id}/crop`, { box: asText(cropOf(image)) });
$("#reset-crop").onclick = () => {
  moveCrop(image, image.box);
  ($("#cropper") ?? views.firstElementChild).focus(); // since this button is now disabled
};
$("#more-like").onclick = () => searchLike(image, asText(cropOf(image)));
$("#copy-path").onclick = async () => {
  const text = image.path ?? image.name;
  if (!navigator.clipboard) return prompt("Copy it from here:", text); // there is no clipboard over plain HTTP
  await navigator.clipboard.writeText(text);
  toast("Copied.");
};
$("#tag-form").onsubmit = async (event) => {
  event.preventDefault();
  await setTag(image, event.target.elements.tag.value, true);
  event.target.reset();
};
$("#remove").onclick = oneAtATime(async () => {
  const removed = image;
  await new Promise((resolve) => {
    addEventListener("statechange", resolve, { once: true });
    dialog.close();
  });
  await remove(removed);
});
for (const event of ["listingchange", "imagechange", "pinschange", "reconnect"])
  addEventListener(event, () => image && showDetail());
