// A 6×6 grid of buttons, which is painted by dragging over it or from the keyboard.

import { el, pointIn } from "./dom.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -6, ArrowDown: 6 };

export const cellName = (n) => `Row ${Math.floor(n / 6) + 1}, column ${(n % 6) + 1}`;

/** The cells on the line between two points, since a fast pointer reports only a few. Points are in shares of the grid. */
function cellsAlong([x0, y0], [x1, y1]) {
  const steps = Math.ceil(24 * Math.hypot(x1 - x0, y1 - y0)) || 1;
  const points = Array.from({ length: steps + 1 }, (_, n) => [
    x0 + ((x1 - x0) * n) / steps,
    y0 + ((y1 - y0) * n) / steps,
  ]);
  return points
    .filter((point) => point.every((share) => share >= 0 && share < 1))
    .map(([x, y]) => 6 * Math.floor(6 * y) + Math.floor(6 * x));
}

/**
 * Fills `grid` with the cells, and returns them. When a stroke begins, `stroke` is called with its first cell's number.
 * It returns a function, which is then called with each list of cells that the pointer crosses.
 */
export function cellsIn(grid, stroke) {
  const cells = Array.from({ length: 36 }, (_, n) =>
    el("button", { class: "repeats", "aria-label": cellName(n), tabindex: n ? -1 : 0 }),
  );
  grid.append(...cells);
  grid.onpointerdown = (start) => {
    if (start.button || !cells.includes(start.target)) return;
    start.stopPropagation();
    let last = pointIn(grid, start);
    const paint = stroke(cellsAlong(last, last)[0] ?? cells.indexOf(start.target));
    grid.onpointermove = (event) => {
      const point = pointIn(grid, event);
      paint(cellsAlong(last, point));
      last = point;
    };
    grid.onpointermove(start);
    grid.setPointerCapture(start.pointerId);
  };
  grid.onlostpointercapture = () => (grid.onpointermove = null);
  grid.onclick = ({ target, detail }) => {
    const n = cells.indexOf(target);
    if (!detail && n >= 0) stroke(n)([n]); // by the keyboard, since a pointer has painted already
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
