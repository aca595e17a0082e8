// The examples in the side panel.

import { previewOf } from "./api.js";
import { $, el, setStyle } from "./dom.js";
import { current, go, searchBy, vote } from "./state.js";

const image = $("#query-image");
const picker = $("#query-file");
let picked = searchBy;

export async function showQuery(state) {
  $("#drop").hidden = Boolean(state.id);
  $("#query").hidden = !state.id;
  $("#examples").replaceChildren(
    ...["like", "unlike"].flatMap((side) => state[side].map((_, n) => chip(state, side, n))),
  );
  if (!state.id) return;
  const url = await previewOf(state.id).catch(() => null); // the listing says why
  if (current().id !== state.id) return;
  $("#frame").hidden = !url;
  if (url && image.getAttribute("src") !== url) image.src = url;
}

function chip(state, side, n) {
  const picture = el("img", { alt: "" });
  previewOf(state[side][n]).then(
    (url) => (picture.src = url),
    () => {},
  );
  const onclick = () => go({ [side]: state[side].toSpliced(n, 1) });
  return el(
    "li",
    {},
    el(
      "button",
      { class: side, title: "Take this example out", onclick },
      picture,
      `${side === "like" ? "Like" : "Not like"} ×`,
    ),
  );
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
$("#drop").onclick = $("#replace").onclick = () => pick(searchBy);
$("#clear").onclick = () => searchBy(null);
for (const side of ["like", "unlike"]) $(`#${side}-file`).onclick = () => pick((file) => vote(side, file));
