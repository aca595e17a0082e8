// The examples in the side panel.

import { $, el, refill, setStyle } from "./dom.js";
import { pictureOf } from "./library.js";
import { NO_EXAMPLES, current, go, searchByFile, vote } from "./state.js";

const image = $("#query-image");
const picker = $("#query-file");
let picked = searchByFile;

export async function showQuery(state) {
  $("#drop").hidden = Boolean(state.id);
  $("#query").hidden = $("#ranking").hidden = !state.id;
  refill(
    $("#examples"),
    ["like", "unlike"].flatMap((side) => state[side].map((_, n) => chip(state, side, n))),
  );
  if (!state.id) return;
  const url = await pictureOf(state.id).catch(() => null); // the listing says why
  if (current().id !== state.id) return;
  $("#frame").hidden = !url;
  if (url && image.getAttribute("src") !== url) image.src = url;
}

function chip(state, side, n) {
  const picture = el("img", { alt: "" });
  pictureOf(state[side][n]).then(
    (url) => (picture.src = url),
    () => {},
  );
  const onclick = () => go({ [side]: state[side].toSpliced(n, 1) });
  const label = side === "like" ? "Like ×" : "Not like ×";
  return el("button", { class: side, title: "Take this example out", onclick }, picture, label);
}

function pick(then) {
  picked = then;
  picker.click();
}

$("#ranking").open = innerWidth > 760; // on a phone, results come first
image.onload = () => setStyle(image, { "--ratio": image.naturalWidth / image.naturalHeight });
picker.onchange = () => {
  if (picker.files[0]) picked(picker.files[0]);
  picker.value = "";
};
$("#drop").onclick = $("#replace").onclick = () => pick(searchByFile);
$("#clear").onclick = () => {
  go(NO_EXAMPLES);
  $("#drop").focus({ preventScroll: true });
};
for (const side of ["like", "unlike"]) $(`#${side}-file`).onclick = () => pick((file) => vote(side, file));
