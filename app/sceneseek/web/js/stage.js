// The pictures in the detail view: the photo, a wipe against the query, and why the two matched.
// The last two show what was really encoded: without borders, cropped, and with the query flipped if the match is.

import { previewOf, thumbnailOf } from "./api.js";
import { asText, wholeAround } from "./boxes.js";
import { cropper } from "./cropper.js";
import { diagram, inWords, legend } from "./diagram.js";
import { $, el, styleOver, setStyle } from "./dom.js";
import { explain } from "./explanations.js";
import { pictureOf } from "./library.js";
import { painting } from "./paint.js";
import { cropOf } from "./pins.js";
import { current, listingOf, maskOf } from "./state.js";

const WIPE_NOTE = "The query is left of the line. Drag it, or use the arrow keys.";
const CROP_NOTE = "Drag the crop to move it, or a corner to resize it.";
const CROP_KEYS = " With the focus on it, the arrow keys and + and − do the same.";
let showing; // all that the stage is drawn from
let crop; // the cropper, if one is on the stage

export async function showStage(image, view) {
  const box = cropOf(image);
  const isCropping = Boolean(box) && view === "photo";
  // The cropper is moved and not drawn again, so that it keeps the focus.
  const wanted = [previewOf(image), view, image.mirrored, isCropping || asText(box), listingOf(current())].join();
  if (wanted === showing) return crop?.show(box);
  showing = wanted;
  crop = isCropping ? cropper(image) : null;
  crop?.show(box);
  const result = { urls: [thumbnailOf(image), previewOf(image)], ratio: image.width / image.height };
  const whole = el("div", { class: "picture", style: { "--ratio": result.ratio } }, layers(result), crop?.node);
  $("#stage").replaceChildren(whole);
  $("#stage-note").replaceChildren(...(crop ? [CROP_NOTE, el("span", { class: "pointer" }, CROP_KEYS)] : []));
  if (view === "photo") return;
  $("#stage-note").textContent = "Loading…";
  try {
    const compare = current().id ? withQuery : withPaint;
    const [nodes, notes] = await compare(current(), image, result, view);
    if (wanted !== showing) return;
    $("#stage").replaceChildren(...nodes);
    $("#stage-note").replaceChildren(...notes);
  } catch (error) {
    if (wanted !== showing) return;
    showing = null; // so that it is tried again
    $("#stage-note").textContent = error.message;
  }
}

export function clearStage() {
  showing = null;
  $("#stage").replaceChildren();
}

/** Returns false if no wipe is shown. */
export function moveWipe(by) {
  const slider = $("#stage input");
  slider?.stepUp(5 * by);
  return slider?.dispatchEvent(new Event("input")) ?? false;
}

async function withQuery(state, image, source, view) {
  const loaded = Object.assign(new Image(), { src: await pictureOf(state.id) });
  const seen = await explain(state, image, asText(cropOf(image)));
  await loaded.decode();
  const ratio = loaded.naturalWidth / loaded.naturalHeight;
  const query = { ...seen.query, urls: [loaded.src], ratio, mirrored: image.mirrored };
  const result = { ...seen.match, ...source };
  if (view === "wipe") return [[wipe(query, result)], [WIPE_NOTE]];
  const cells = seen.cells && heat(seen.cells.flat(), image.leader ?? image, maskOf(state));
  const notes = [
    !query.maps && query.subject && "The subject is lit.",
    "Lines follow the main edges.",
    cells && "Red cells differ most in layout.",
    "In the small maps, like structure has like colour.",
  ];
  return [
    [figure(query, image.mirrored ? "Query, mirrored" : "Query"), figure(result, "Result", cells)],
    [...(query.maps ? legend() : []), el("span", { class: "how" }, notes.filter(Boolean).join(" "))],
  ];
}

/** Without a photo to compare with, the painted frame stands in its place. */
async function withPaint(state, image, source) {
  const seen = await explain({ id: `${image.id}`, crop: asText(cropOf(image)) });
  const result = { ...seen.query, ...source };
  const painted = el(
    "figure",
    { class: result.maps ? "mapped" : "" },
    picture(result, painting(state)),
    el("figcaption", {}, "Your frame"),
  );
  return [[painted, figure(result, "Result")], result.maps ? legend() : []];
}

/** A picture with its edges, above the diagram of its maps. A model without maps lights the subject instead. */
function figure(side, title, overlay) {
  const { maps, subject, mirrored } = side;
  const flip = mirrored ? "mirrored" : "";
  const photo = picture(side, encoded(side, !maps && subject && spotlight(side), bars(side)), overlay);
  const sketch = maps && picture(side, el("div", { class: flip }, diagram(maps, shapeOf(side))));
  const caption = el(
    "figcaption",
    {},
    el("img", { src: side.structure_map, alt: "", class: flip }),
    el("span", {}, el("strong", {}, title), maps && inWords(maps, Boolean(mirrored))),
  );
  return el("figure", { class: maps ? "mapped" : "" }, photo, sketch, caption);
}

const layers = ({ urls }) => urls.map((src) => el("img", { src, alt: "", draggable: false }));

/** The width of a picture's encoded area over its height. */
const shapeOf = ({ ratio, area: [x0, y0, x1, y1] }) => (ratio * (x1 - x0)) / (y1 - y0);

const picture = (side, ...children) => el("div", { class: "picture", style: { "--ratio": shapeOf(side) } }, children);

/** The whole picture with its overlays, placed so that its encoded area fills the parent. */
function encoded(side, ...overlays) {
  const style = styleOver(wholeAround(side.area));
  return el("div", { class: side.mirrored ? "mirrored" : "" }, el("div", { style }, layers(side), overlays));
}

function wipe(query, result) {
  const oninput = ({ target }) => setStyle(node, { "--wipe": `${target.value}%` });
  const slider = el("input", { type: "range", value: 50, "aria-label": "Wipe between query and result", oninput });
  const left = el("div", { class: "wipe-query" }, encoded(query));
  const node = picture(result, encoded(result), left, el("div", { class: "wipe-line" }), slider);
  oninput({ target: slider });
  return node;
}

/** Darkens all but the subject. The browser smooths the few pixels as it stretches them. */
function spotlight({ subject: rows, area }) {
  const canvas = el("canvas", {
    class: "spotlight",
    width: rows[0].length,
    height: rows.length,
    style: styleOver(area),
  });
  const pixels = rows.flat().flatMap((share) => [0, 0, 0, 150 * (1 - share)]);
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels), canvas.width), 0, 0);
  return canvas;
}

/** A cell is red by how much it differs, and not by its share alone, so that a copy has none. */
function heat(shares, { closeness, mirrored }, mask) {
  const counts = (n) => !mask || mask.includes(mirrored ? n + 5 - 2 * (n % 6) : n);
  const counted = shares.filter((_, n) => counts(n));
  const mean = counted.reduce((sum, share) => sum + share) / counted.length;
  const cell = (share, n) => {
    const strength = Math.min(Math.max(0.5 * ((share / mean) * (1 - closeness) - 0.75), 0), 0.6);
    return counts(n) ? el("div", { style: { "--heat": strength } }) : el("div", { class: "ignored" });
  };
  return el("div", { class: "cells six-by-six" }, shares.map(cell));
}

function bars({ bars: list, ratio }) {
  const reach = 0.4 * Math.min((list[1].x - list[0].x) * ratio, list[12].y - list[0].y);
  const line = ({ x, y, angle, strength }) => {
    const [dx, dy] = [Math.cos, Math.sin].map((part) => reach * Math.sqrt(strength) * part((-angle * Math.PI) / 180));
    return el("line", {
      x1: x * ratio - dx,
      y1: y - dy,
      x2: x * ratio + dx,
      y2: y + dy,
      "stroke-opacity": 1.5 * strength,
    });
  };
  return el("svg", { class: "bars", viewBox: `0 0 ${ratio} 1` }, list.map(line));
}
