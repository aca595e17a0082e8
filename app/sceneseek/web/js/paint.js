// The frame on which one paints where the subject, the sky and the ground are, and what should be empty.

import { cellName, cellsIn } from "./cells.js";
import { $, el } from "./dom.js";
import { current, gesture, go } from "./state.js";

const NOTHING = ".".repeat(36);
const MARKS = { s: "subject", e: "empty", k: "sky", g: "ground", ".": "anything" };
let before = {}; // the query that was last shown, and whether the frame was wanted then

const marksOf = (state) => [...(state.paint ?? NOTHING)];
const set = (paint, change = go) => change({ paint: paint === NOTHING ? null : paint });

/** A stroke that starts on the brush's own mark erases. All of it is one step in the history. */
function stroke(first, brush = $("#brushes :checked").value) {
  const mark = marksOf(current())[first] === brush ? "." : brush;
  const change = gesture();
  return (passed) => {
    const marks = marksOf(current()).map((old, n) => (passed.includes(n) ? mark : old));
    set(marks.join(""), change);
  };
}

const cells = cellsIn($("#easel"), stroke);

export const swatches = (paint) => [...paint].map((mark) => el("span", { "data-mark": mark }));

/** A copy of the painted frame, to look at. */
export const painting = (state) => el("div", { class: "six-by-six" }, swatches(marksOf(state)));

export function showPaint(state) {
  for (const [n, cell] of cells.entries()) {
    cell.dataset.mark = marksOf(state)[n];
    cell.ariaLabel = `${cellName(n)}: ${MARKS[cell.dataset.mark]}`;
  }
  $("#clear-paint").disabled = !state.paint;
  unfoldIfWanted(state);
}

/** Opens or folds the paint panel. On a phone it opens only with paint or a shape, and only a new query folds it. */
function unfoldIfWanted({ id, paint, aspect }) {
  const isWanted = Boolean(paint || (!id && (aspect || innerWidth > 760)));
  if (isWanted && !before.isWanted) $("#painting").open = true;
  if (!isWanted && id !== before.id) $("#painting").open = false;
  before = { id, isWanted };
}

$("#easel").addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  const mark = ["Delete", "Backspace"].includes(key) ? "." : key.toLowerCase();
  if (!MARKS[mark] || ctrlKey || metaKey || altKey) return;
  set(marksOf(current()).with(cells.indexOf(target), mark).join(""));
});
$("#clear-paint").onclick = () => {
  set(NOTHING);
  $("#easel [tabindex='0']").focus({ preventScroll: true }); // since this button is now disabled
};
