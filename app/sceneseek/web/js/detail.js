// One photo, large, with its details and what can be done to it.

import { call } from "./api.js";
import { cardOf, closenessWord, shownImages, voteButtons } from "./cards.js";
import { $, el, iconButton, oneAtATime, toast } from "./dom.js";
import { download } from "./exporting.js";
import { pinButton, remove, setTag } from "./library.js";
import { loadMore } from "./listing.js";
import { moveWipe, showStage } from "./stage.js";
import { current, go, searchBy } from "./state.js";

const dialog = $("#detail");
const views = $("#detail-views");
const wipeButton = $("#detail-views [value=wipe]");
let image;
let view = "photo";

/** Shows the photo that the URL names as open. On closing, the focus goes to the card of the one seen last. */
export async function showDetail({ open }) {
  if (!open) {
    if (!dialog.open) return;
    dialog.close();
    cardOf(image.id)?.node.querySelector(".caption").focus();
    return;
  }
  const wanted = cardOf(open)?.image ?? (await call("GET", `images/${open}`));
  if (current().open !== open) return;
  image = wanted;
  views.hidden = image.closeness == null;
  wipeButton.hidden = image.pcd == null; // a painted frame has no picture to lay over it
  if (wipeButton.hidden && view === "wipe") view = "photo";
  $("#previous").disabled = shownImages().indexOf(image) <= 0;
  $("#next").disabled = false;
  $("#download").hidden = image.offline;
  $("#copy-path").textContent = image.path ? "Copy path" : "Copy name";
  showInfo();
  showView();
  if (!dialog.open) dialog.showModal();
  $("#next").disabled = !(await neighbour(1));
}

function showView() {
  for (const button of views.children) button.ariaPressed = button.value === view;
  return showStage(image, views.hidden ? "photo" : view);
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

function showInfo() {
  const size = image.bytes < 1e6 ? `${Math.ceil(image.bytes / 1e3)} kB` : `${(image.bytes / 1e6).toFixed(1)} MB`;
  const info = [
    [
      "Closeness",
      !views.hidden &&
        `${closenessWord(image)}, ${Math.round(100 * image.closeness)}%${image.mirrored ? ", when mirrored" : ""}`,
    ],
    ["Distance", image.distance?.toFixed(3).concat(image.pcd == null ? "" : ` (PCD ${image.pcd.toFixed(1)})`)],
    ["Title", image.title],
    ["Caption", image.caption !== image.title && image.caption],
    ["Rating", image.rating < 0 ? "Rejected" : "★".repeat(image.rating ?? 0)],
    ["Size", `${image.width} × ${image.height}, ${size}`],
    ["Taken", image.taken && new Date(image.taken).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })],
    ["Path", `${image.path ?? `Uploaded as ${image.name}`}${image.offline ? " (offline)" : ""}`],
    ["Collection", image.collection],
    ...Object.entries(image.metadata).map(metadataLine),
  ];
  const hadFocus = $("#detail-actions").contains(document.activeElement);
  $("#detail-actions").replaceChildren(...voteButtons(image), pinButton(image));
  if (hadFocus) $("#detail-actions .pin").focus();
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

async function neighbour(by) {
  if (by > 0 && image === shownImages().at(-1)) await loadMore();
  const place = shownImages().indexOf(image);
  return place >= 0 && shownImages()[place + by];
}

async function step(by) {
  const other = await neighbour(by);
  if (other && dialog.open) go({ open: other.id }, { replace: true });
}

/** Back, if this page opened it, so that the history is as it was before. */
const close = () => (history.state?.opened ? history.back() : go({ open: null }, { replace: true }));

dialog.addEventListener("close", () => !dialog.open && current().open && close());
views.onclick = ({ target }) => {
  view = target.value ?? view;
  return showView();
};
$("#previous").onclick = () => step(-1);
$("#next").onclick = () => step(1);
addEventListener("keydown", ({ key, target, altKey, metaKey }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by && dialog.open && !target.matches("input") && !altKey && !metaKey) return moveWipe(by) || step(by);
});
$("#download").onclick = () => download("get", `images/${image.id}/original`);
$("#more-like").onclick = () => searchBy(image.id);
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
  await new Promise((resolve) => {
    addEventListener("statechange", resolve, { once: true });
    dialog.close();
  });
  await remove(image);
});
addEventListener("imagechange", ({ detail }) => detail === image && showInfo());
