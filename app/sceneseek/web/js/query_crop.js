// Choosing part of the query: a crop by dragging or by numbers, and a mask of cells.

import { WHOLE } from "./boxes.js";
import { cellsIn } from "./cells.js";
import { $, clamp, styleOver, pointIn, setStyle } from "./dom.js";
import { explain } from "./explanations.js";
import { current, gesture, go, maskOf, numbers } from "./state.js";

const MIDDLE = "14,15,20,21"; // the cells that Focus starts with
const surface = $("#surface"); // wider than the picture, so that a crop can start at its very corner
const fields = [...$("#crop-fields").elements];

const cells = cellsIn($("#mask"), (first) => {
  const on = !maskOf(current()).includes(first);
  const change = gesture();
  return (passed) => {
    const before = maskOf(current());
    const mask = [...cells.keys()].filter((n) => (passed.includes(n) ? on : before.includes(n)));
    if (mask.length) change({ mask: mask.join() }); // the last cell stays
  };
});

export async function showQueryCrop(state) {
  const mask = maskOf(state);
  drawCrop(numbers(state.crop));
  for (const [n, cell] of cells.entries()) cell.setAttribute("aria-pressed", Boolean(mask?.includes(n)));
  const isCropping = surface.classList.contains("armed");
  $("#mask").hidden = !mask || isCropping;
  $("#crop").classList.toggle("touch", !mask);
  $("#focus").disabled = state.weight === "1";
  $("#focus").setAttribute("aria-pressed", Boolean(mask));
  $("#reset-frame").hidden = !(state.crop || mask);
  $("#frame-hint").textContent =
    mask && !isCropping
      ? "Choose the cells whose layout should match."
      : "Drag over the picture to search by part of it.";
  $("#frame-hint").classList.toggle("pointer", !mask && !isCropping);
  if (!mask || !state.id) return;
  // The cells cover what is encoded, which leaves out any borders. Only the server knows where those end.
  const seen = await explain(state).catch(() => null); // the listing says why
  if (current().id === state.id && current().crop === state.crop)
    setStyle($("#mask"), styleOver(seen?.query.area ?? numbers(state.crop) ?? WHOLE));
}

function drawCrop(crop) {
  setStyle($("#crop-box"), styleOver(crop ?? WHOLE));
  $("#crop-box").classList.toggle("cropped", Boolean(crop));
  for (const [n, field] of fields.entries()) field.value = +(100 * (crop ?? WHOLE)[n]).toFixed(1);
}

const isLargeEnough = ([x0, y0, x1, y1]) => x1 - x0 > 0.03 && y1 - y0 > 0.03;
const setCrop = (crop) => go({ crop: crop.map((share) => +share.toFixed(3)).join() });

const position = (event) => pointIn($("#frame"), event).map((share) => clamp(share, 0, 1));

/** A finger scrolls the page, and any pointer chooses cells while Focus is on, unless Crop has been pressed first. */
function setCropping(on) {
  $("#crop").ariaPressed = on;
  surface.classList.toggle("armed", on);
  showQueryCrop(current());
}

surface.onpointerdown = (start) => {
  if (start.button || (start.pointerType === "touch" && !surface.classList.contains("armed"))) return;
  const [x, y] = position(start);
  const box = (event) => {
    const [u, v] = position(event);
    return [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)];
  };
  surface.onpointermove = (event) => drawCrop(box(event));
  surface.onpointerup = (event) => isLargeEnough(box(event)) && setCrop(box(event));
  surface.setPointerCapture(start.pointerId);
};
surface.onlostpointercapture = ({ target }) => {
  if (target !== surface) return;
  surface.onpointermove = surface.onpointerup = null;
  setCropping(false);
};

$("#crop").onclick = () => setCropping(!surface.classList.contains("armed"));
$("#focus").onclick = () => go({ mask: current().mask ? null : MIDDLE });
$("#reset-frame").onclick = () => go({ crop: null, mask: null });
$("#crop-fields").onchange = ({ currentTarget }) => {
  const crop = fields.map((field) => field.value / 100);
  if (currentTarget.checkValidity() && isLargeEnough(crop)) setCrop(crop);
  else $("#frame-hint").textContent = "The crop needs all four numbers, with left before right and top before bottom.";
};
