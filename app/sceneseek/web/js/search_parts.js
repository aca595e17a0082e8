// Every part of the search, in words and as something that can be taken away. Nothing applies that is not shown here.

import { colourName } from "./colours.js";
import { $, el, plural, refill } from "./dom.js";
import { labels } from "./library.js";
import { shapeName } from "./shapes.js";
import { startsIn } from "./starting_points.js";
import { NO_EXAMPLES, current, go, isSearch, maskOf } from "./state.js";

const FILTER_WORDS = {
  text: (text) => `Shows “${text}”`,
  keyword: (text) => `Named or tagged “${text}”`,
  colour: colourName,
  collection: (name) => `In the collection “${name}”`,
  tags: (tag) => `Tagged “${tag}”`,
  not_tags: (tag) => `Not tagged “${tag}”`,
  root: (id) => `In ${labels.roots[id] ?? `indexed folder ${id}`}`,
  folder: (path) => `In the folder “${path}”`,
  monochrome: (flag) => (flag === "true" ? "Black and white" : "In colour"),
  orientation: (name) => `Shot as ${name}`,
  min_width: (pixels) => `At least ${pixels} pixels wide`,
  min_height: (pixels) => `At least ${pixels} pixels high`,
  min_rating: (stars) => `${plural(Number(stars), "star")} or more`,
  taken_from: (day) => `Taken from ${day}`,
  taken_to: (day) => `Taken up to ${day}`,
};

/** Lists the parts. Each has a `label`, the changes that remove it as `without`, and `narrows` if it is a filter. */
export function partsOf(state) {
  if (state.view) return [];
  const { aspect, paint, collapse, key, value } = state;
  const filters = Object.entries(FILTER_WORDS)
    .filter(([name]) => state[name])
    .map(([name, inWords]) => ({ label: inWords(state[name]), without: { [name]: null }, narrows: true }));
  return [
    ...(state.id ? exampleParts(state) : []),
    aspect && { label: shapeName(aspect), without: { aspect: null }, narrows: true },
    paint && { label: startsIn(paint).join(" + ") || "Painting", without: { paint: null } },
    ...filters,
    key && value && { label: `${key}: ${value}`, without: { key: null, value: null }, narrows: true },
    isSearch(state) && collapse === "false" && { label: "Copies unstacked", without: { collapse: null } },
  ].filter(Boolean);
}

function exampleParts(state) {
  const others = state.like.length + state.unlike.length;
  const leaning = state.weight < 0.5 ? "Leaning to layout" : "Leaning to structure";
  return [
    { label: "Like the query", without: NO_EXAMPLES },
    state.crop && { label: "Part of the query", without: { crop: null } },
    maskOf(state) && { label: "Focused on some cells", without: { mask: null } },
    others && { label: plural(others, "other example"), without: { like: [], unlike: [] } },
    state.weight && { label: leaning, without: { weight: null } },
    state.mirror === "true" && { label: "Mirrored too", without: { mirror: null } },
    state.different_subject === "true" && {
      label: "Only other subjects",
      without: { different_subject: null },
      narrows: true,
    },
  ];
}

export function showParts(state) {
  const parts = partsOf(state);
  const chip = ({ label, without }) =>
    el(
      "button",
      { class: "part", title: label, "aria-label": `Take away: ${label}`, onclick: () => go(without) },
      el("span", {}, label),
      el("svg", {}, el("use", { href: "#icon-close" })),
    );
  const clear = el("button", { class: "quiet", onclick: () => go({}, { from: {} }) }, "Clear all");
  if (!parts.length && $("#parts:focus-within")) $("#listing").focus({ preventScroll: true });
  refill($("#parts"), [...parts.map(chip), ...(parts.length > 1 ? [clear] : [])]);
}

addEventListener("labelschange", () => showParts(current()));
