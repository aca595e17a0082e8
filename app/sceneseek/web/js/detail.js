// One photo, large, with its details and what can be done to it.

import { $, el, iconButton, toast } from "./dom.js";
import { remove, setTag } from "./library.js";
import { showStage } from "./stage.js";
import { searchBy } from "./state.js";

const WORDS = [
  [0.97, "Same"],
  [0.7, "Almost the same"],
  [0.4, "Very close"],
  [0.25, "Close"],
  [0.12, "Similar"],
  [-1, "Loose"],
];
const dialog = $("#detail");
const views = $("#detail-views");
let image;
let neighbours;

export const closenessWord = ({ closeness }) => WORDS.find(([least]) => closeness >= least)[1];

export function openDetail(chosen, all = neighbours) {
  [image, neighbours] = [chosen, all];
  views.hidden = !("closeness" in image);
  $("#previous").disabled = image === all[0];
  $("#next").disabled = image === all.at(-1);
  $("#download").href = `images/${image.id}/original`;
  $("#download").hidden = image.offline;
  $("#copy-path").textContent = image.path ? "Copy path" : "Copy name";
  showInfo();
  showView();
  if (!dialog.open) dialog.showModal();
}

const showView = () => showStage(image, views.hidden ? "photo" : views.querySelector(":checked").value);

function showInfo() {
  const size = image.bytes < 1e6 ? `${Math.ceil(image.bytes / 1e3)} kB` : `${(image.bytes / 1e6).toFixed(1)} MB`;
  const info = [
    [
      "Closeness",
      !views.hidden &&
        `${closenessWord(image)}, ${Math.round(100 * image.closeness)}%${image.mirrored ? ", when mirrored" : ""}`,
    ],
    ["Distance", !views.hidden && `${image.distance.toFixed(3)} (PCD ${image.pcd.toFixed(1)})`],
    ["Caption", image.caption],
    ["Rating", image.rating < 0 ? "Rejected" : "★".repeat(image.rating ?? 0)],
    ["Size", `${image.width} × ${image.height}, ${size}`],
    ["Taken", image.taken && new Date(image.taken).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })],
    ["Path", `${image.path ?? `Uploaded as ${image.name}`}${image.offline ? " (offline)" : ""}`],
    ["Collection", image.collection],
    ...Object.entries(image.metadata).map(([key, value]) => [
      key,
      typeof value === "string" ? value : JSON.stringify(value),
    ]),
  ];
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

function step(by) {
  const other = neighbours[neighbours.indexOf(image) + by];
  if (other) openDetail(other);
}

views.onchange = showView;
$("#previous").onclick = () => step(-1);
$("#next").onclick = () => step(1);
addEventListener("keydown", ({ key, target }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by && dialog.open && !target.matches("input")) step(by);
});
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
$("#remove").onclick = () => {
  dialog.close();
  return remove(image);
};
addEventListener("imagechange", ({ detail }) => detail === image && showInfo());
addEventListener("statechange", () => dialog.close());
