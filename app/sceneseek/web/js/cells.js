// A 6×6 grid of buttons, which is painted by dragging over it or from the keyboard.

import { el } from "./dom.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -6, ArrowDown: 6 };

export const cellName = (n) => `Row ${Math.floor(n / 6) + 1}, column ${(n % 6) + 1}`;

/** `stroke` gets the first cell's number, and returns a function to call with that and each further one. */
export function cellsIn(grid, stroke) {
  const cells = Array.from({ length: 36 }, (_, n) =>
    el("button", { class: "repeats", "aria-label": cellName(n), tabindex: n ? -1 : 0 }),
  );
  const under = ({ clientX, clientY }) => cells.indexOf(document.elementFromPoint(clientX, clientY));
  grid.append(...cells);
  grid.onpointerdown = (start) => {
    start.stopPropagation();
    if (start.button || under(start) < 0) return;
    const paint = stroke(under(start));
    grid.onpointermove = (event) => under(event) >= 0 && paint(under(event));
    grid.onpointermove(start);
    grid.setPointerCapture(start.pointerId);
  };
  grid.onlostpointercapture = () => (grid.onpointermove = null);
  grid.onclick = ({ target, detail }) => {
    const n = cells.indexOf(target);
    if (!detail && n >= 0) stroke(n)(n); // by the keyboard, since a pointer has painted already
  };
  grid.addEventListener("keydown", (event) => {
    const next = cells[cells.indexOf(event.target) + STEPS[event.key]];
    if (!next) return;
    event.preventDefault();
    for (const cell of cells) cell.tabIndex = cell === next ? 0 : -1;
    next.focus();
  });
  return cells;
}
