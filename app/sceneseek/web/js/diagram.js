// A picture's maps as a designer's thumbnail sketch: flat shapes for subject, sky and ground, and dots where it is busy.

import { el } from "./dom.js";

const WIDTH = 480;
const PAPER = [244, 241, 234];
const INKS = { subject: [226, 98, 43], sky: [150, 200, 240], ground: [150, 176, 112] }; // in the channels' order
const PRESENT = 0.45; // the value at which a shape's outline runs
const CALM = 0.45; // detail below this gets no dot
const LEAST_SHARE = 0.01; // of the frame; less is not mentioned

/** Draws the sketch on a new canvas. `ratio` is the width of the mapped area over its height. */
export function diagram(maps, ratio) {
  const [width, height] = ratio > 1 ? [WIDTH, WIDTH / ratio] : [WIDTH * ratio, WIDTH];
  const size = { width: Math.ceil(width), height: Math.ceil(height) };
  const canvas = el("canvas", { class: "diagram", ...size });
  drawShapes(canvas.getContext("2d"), maps);
  drawDetail(canvas.getContext("2d"), maps.detail);
  return canvas;
}

/** The browser smooths the maps as it stretches them, and cutting those gives clean outlines. */
function drawShapes(context, maps) {
  const { width, height } = context.canvas;
  const side = maps.subject.length;
  const channels = Object.keys(INKS).map((name) => maps[name].flat());
  const levels = channels[0].flatMap((_, cell) => [...channels.map((channel) => 255 * channel[cell]), 255]);
  const small = new OffscreenCanvas(side, side);
  small.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(levels), side), 0, 0);
  context.imageSmoothingQuality = "high";
  context.drawImage(small, 0, 0, width, height);

  const image = context.getImageData(0, 0, width, height);
  const inks = Object.values(INKS);
  for (let at = 0; at < image.data.length; at += 4) {
    const shares = image.data.subarray(at, at + 3);
    const strongest = Math.max(...shares);
    const ink = inks[shares.indexOf(strongest)];
    const opacity = Math.min(Math.max((strongest - 255 * PRESENT) / 12 + 0.5, 0), 1);
    shares.set(PAPER.map((paper, channel) => paper + opacity * (ink[channel] - paper)));
  }
  context.putImageData(image, 0, 0);
}

function drawDetail(context, rows) {
  const [across, down] = [context.canvas.width / rows.length, context.canvas.height / rows.length];
  context.fillStyle = "#2a262080";
  for (const [y, row] of rows.entries()) {
    for (const [x, detail] of row.entries()) {
      const radius = 0.4 * Math.min(across, down) * Math.max(detail - CALM, 0);
      context.beginPath();
      context.arc((x + 0.5) * across, (y + 0.5) * down, radius, 0, 2 * Math.PI);
      context.fill();
    }
  }
}

/** Describes the maps, as in "Subject 12%, left · Sky 40%". */
export function inWords(maps, mirrored = false) {
  const percent = (rows) => `${Math.round(100 * shareOf(rows))}%`;
  const has = (rows) => shareOf(rows) >= LEAST_SHARE;
  const parts = [
    has(maps.subject) ? `Subject ${percent(maps.subject)}, ${placeOf(maps.subject, mirrored)}` : "No subject",
    has(maps.sky) && `Sky ${percent(maps.sky)}`,
    has(maps.ground) && `Ground ${percent(maps.ground)}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

const shareOf = (rows) => rows.flat().filter((value) => value > PRESENT).length / rows.length ** 2;

function placeOf(rows, mirrored) {
  const columns = rows.flatMap((row) => row.flatMap((value, x) => (value > PRESENT ? [(x + 0.5) / row.length] : [])));
  const centre = columns.reduce((sum, x) => sum + x) / columns.length;
  if (Math.abs(centre - 0.5) < 0.08) return "centred";
  return centre < 0.5 === mirrored ? "right" : "left";
}

export function legend() {
  const key = (name, background) => el("span", { class: "key" }, el("i", { style: { background } }), name);
  const dots = `radial-gradient(#2a2620a0 25%, rgb(${PAPER}) 32%) 0 0 / 7px 7px`;
  return [
    ...Object.entries(INKS).map(([name, ink]) => key(name[0].toUpperCase() + name.slice(1), `rgb(${ink})`)),
    key("Busy", dots),
  ];
}
