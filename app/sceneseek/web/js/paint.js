// The frame on which one paints where the subject, the sky and the ground are, and what should be empty.

import { cellName, cellsIn } from "./cells.js";
import { $, el } from "./dom.js";
import { current, gesture, go } from "./state.js";

const NOTHING = ".".repeat(36);
const MARKS = { s: "subject", e: "empty", k: "sky", g: "ground", ".": "anything" };
const STARTS = {
  "Subject in the left third": `......${"ss....".repeat(4)}......`,
  "Subject centred": `......${"..ss..".repeat(4)}......`,
  "Subject in the right third": `......${"....ss".repeat(4)}......`,
  "Space above": "e".repeat(18) + ".".repeat(18),
  "Space at the left": "eee...".repeat(6),
  "Space at the right": "...eee".repeat(6),
  "Big sky": `${"k".repeat(24)}......${"g".repeat(6)}`,
};

const marksOf = (state) => [...(state.paint ?? NOTHING)];
const set = (paint, change = go) => change({ paint: paint === NOTHING ? null : paint });

/** A stroke that starts on the brush's own mark erases. All of it is one step in the history. */
function stroke(first, brush = $("#brushes :checked").value) {
  const mark = marksOf(current())[first] === brush ? "." : brush;
  const change = gesture();
  return (passed) =>
    set(
      marksOf(current())
        .map((old, n) => (passed.includes(n) ? mark : old))
        .join(""),
      change,
    );
}

const cells = cellsIn($("#easel"), stroke);

const swatches = (paint) => [...paint].map((mark) => el("span", { "data-mark": mark }));

/** A copy of the painted frame, to look at. */
export const painting = (state) => el("div", { class: "six-by-six" }, swatches(marksOf(state)));

export function showPaint(state) {
  for (const [n, cell] of cells.entries()) {
    cell.dataset.mark = marksOf(state)[n];
    cell.ariaLabel = `${cellName(n)}: ${MARKS[cell.dataset.mark]}`;
  }
  $("#clear-paint").hidden = !state.paint;
  if (state.paint) $("#painting").open = true;
}

$("#easel").addEventListener("keydown", ({ key, target }) => {
  const mark = { s: "s", e: "e", k: "k", g: "g", Delete: ".", Backspace: "." }[key];
  if (mark) set(marksOf(current()).with(cells.indexOf(target), mark).join(""));
});
$("#clear-paint").onclick = () => set(NOTHING);
$("#starts").append(
  ...Object.entries(STARTS).map(([name, paint]) =>
    el("button", { class: "six-by-six", title: name, "aria-label": name, onclick: () => set(paint) }, swatches(paint)),
  ),
);
