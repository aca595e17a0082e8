// The geometry of a crop. A box is [x0, y0, x1, y1], in shares of the image as displayed.

import { clamp } from "./dom.js";

export const WHOLE = [0, 0, 1, 1];

export const sizeOf = ([x0, y0, x1, y1]) => [x1 - x0, y1 - y0];
export const centreOf = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];

/** Five decimals tell the pixels of any photo apart. */
export const asText = (box) => box?.map((share) => Number(share.toFixed(5))).join();

/** A box of that size, as near to that centre as the image allows. One that is too large shrinks, and keeps its shape. */
export function boxAround(centre, size) {
  const [width, height] = size.map((side) => side / Math.max(1, ...size));
  const x0 = clamp(centre[0] - width / 2, 0, 1 - width);
  const y0 = clamp(centre[1] - height / 2, 0, 1 - height);
  return [x0, y0, x0 + width, y0 + height];
}

/** Where the whole image lies, in shares of one of its boxes. */
export function wholeAround(box) {
  const [[x0, y0], [width, height]] = [box, sizeOf(box)];
  return [-x0 / width, -y0 / height, (1 - x0) / width, (1 - y0) / height];
}

/** The width of a box's pixels over their height. */
export function aspectOf(box, image) {
  const [width, height] = sizeOf(box);
  return (width * image.width) / (height * image.height);
}

/** The same crop of another version of a photo, whose own shape may differ a little. */
export function carriedOver(box, from, to) {
  const [width] = sizeOf(box);
  return boxAround(centreOf(box), [width, (width * to.width) / (aspectOf(box, from) * to.height)]);
}

/** The size of a box's download, which the service rounds without regard to where the box lies. */
export function pixelsOf(box, image) {
  const [width, height] = sizeOf(box);
  return [width * image.width, height * image.height].map((side) => Math.max(1, Math.round(side)));
}
