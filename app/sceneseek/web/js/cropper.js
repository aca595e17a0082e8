// A crop on its whole photo. It is moved and resized by pointer or keyboard, and always keeps its shape.

import { boxAround, centreOf, pixelsOf, sizeOf } from "./boxes.js";
import { clamp, el, styleOver, pointIn, setStyle } from "./dom.js";
import { moveCrop } from "./pins.js";

const SMALLEST = 0.1; // of the largest crop of its shape
const STEP = 0.01; // of the photo, for one press of a key
const FAST_STEP = 0.05; // with Shift
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const GROWTH = { "+": 1.05, "=": 1.05, "-": 1 / 1.05, _: 1 / 1.05 };
const CORNERS = { "top left": [-1, -1], "top right": [1, -1], "bottom left": [-1, 1], "bottom right": [1, 1] };
const LABEL = "The crop. Arrow keys move it, and + and − resize it";

function moved(box, [dx, dy]) {
  const [x, y] = centreOf(box);
  return boxAround([x + dx, y + dy], sizeOf(box));
}

const leastScale = (box) => Math.min(SMALLEST / Math.max(...sizeOf(box)), 1);

function scaled(box, scale) {
  return boxAround(
    centreOf(box),
    sizeOf(box).map((side) => side * Math.max(scale, leastScale(box))),
  );
}

/** Pulls one corner, which `signs` points to, while the opposite one stays. */
function pulled(box, signs, shift) {
  const size = sizeOf(box);
  const anchor = signs.map((sign, axis) => (sign > 0 ? box[axis] : box[axis + 2]));
  const room = signs.map((sign, axis) => (sign > 0 ? 1 - anchor[axis] : anchor[axis]) / size[axis]);
  const gain = (signs[0] * shift[0] * size[0] + signs[1] * shift[1] * size[1]) / (size[0] ** 2 + size[1] ** 2);
  const scale = clamp(1 + gain, leastScale(box), Math.min(...room));
  const sides = size.map((side) => side * scale);
  return boxAround(
    anchor.map((share, axis) => share + (signs[axis] * sides[axis]) / 2),
    sides,
  );
}

function afterKey(box, key, isFast) {
  if (GROWTH[key]) return scaled(box, GROWTH[key]);
  const shift = MOVES[key].map((sign) => sign * (isFast ? FAST_STEP : STEP));
  return moved(box, shift);
}

/** Gives the element, to be laid over the photo, and a function that puts it at a box. */
export function cropper(image) {
  let box;
  const pixels = el("output");
  const corners = Object.keys(CORNERS).map((name) => el("span", { class: name }));
  const node = el("div", { id: "cropper", tabindex: 0, role: "application", "aria-label": LABEL }, corners, pixels);

  function place(wanted) {
    box = wanted;
    setStyle(node, styleOver(box));
    pixels.textContent = pixelsOf(box, image).join(" × ");
  }

  node.onpointerdown = (start) => {
    if (start.button) return;
    const [first, [x, y], signs] = [box, pointIn(node.parentNode, start), CORNERS[start.target.className]];
    node.onpointermove = (event) => {
      const [u, v] = pointIn(node.parentNode, event);
      place(signs ? pulled(first, signs, [u - x, v - y]) : moved(first, [u - x, v - y]));
    };
    node.onpointerup = node.onpointercancel = () => {
      node.onpointermove = node.onpointerup = node.onpointercancel = null;
      if (box !== first) moveCrop(image, box);
    };
    node.setPointerCapture(start.pointerId);
  };
  node.onkeydown = (event) => {
    const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
    if (ctrlKey || metaKey || altKey || !(MOVES[key] || GROWTH[key])) return;
    event.preventDefault();
    event.stopPropagation(); // elsewhere, the arrows go to the next photo
    place(afterKey(box, key, shiftKey));
    // Only once the key is let go, since browsers limit how often a URL may change.
    node.onkeyup = () => {
      node.onkeyup = null;
      moveCrop(image, box);
    };
  };
  const isHeld = () => Boolean(node.onpointermove || node.onkeyup);
  return { node, show: (wanted) => isHeld() || place(wanted) };
}
