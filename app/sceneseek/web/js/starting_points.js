// Named starting points for a painting. They combine: one place for a headline, a sky, and one size of subject.

import { $, el } from "./dom.js";
import { toast } from "./messages.js";
import { swatches } from "./paint.js";
import { current, go } from "./state.js";

const STARTS = {
  "Headline left": { headline: "left" },
  "Headline right": { headline: "right" },
  "Headline top": { headline: "top" },
  "Big sky": { sky: "big" },
  "Close-up": { subject: "large" },
  "Small figure": { subject: "small" },
};

// Each area is its first column and row, and then its last.
const SKY = [0, 0, 5, 3];
const GROUND = [0, 5, 5, 5];
const SPACES = { left: [0, 0, 2, 5], right: [3, 0, 5, 5], top: [0, 0, 5, 1] };
const SUBJECTS = {
  none: { large: [1, 1, 4, 5], small: [3, 3, 3, 4] },
  left: { large: [3, 0, 5, 5], usual: [4, 1, 5, 4], small: [4, 3, 4, 4] },
  right: { large: [0, 0, 2, 5], usual: [0, 1, 1, 4], small: [1, 3, 1, 4] },
  top: { large: [0, 2, 5, 5], usual: [1, 3, 4, 5], small: [3, 3, 3, 4] },
};

/** Paints a combination, in layers. A headline gets a subject beside it, unless there is a sky and no chosen subject. */
function paintOf({ headline, sky, subject }) {
  const layers = [
    ["k", sky && SKY],
    ["e", SPACES[headline]],
    ["g", sky && GROUND],
    ["s", SUBJECTS[headline ?? "none"][subject ?? (sky ? "none" : "usual")]],
  ];
  const covers = ([x0, y0, x1, y1], x, y) => x0 <= x && x <= x1 && y0 <= y && y <= y1;
  const markAt = (x, y) => layers.findLast(([, area]) => area && covers(area, x, y))?.[0] ?? ".";
  const paint = Array.from({ length: 36 }, (_, n) => markAt(n % 6, Math.floor(n / 6))).join("");
  return /[^.]/.test(paint) ? paint : undefined;
}

const COMBINATIONS = [undefined, "left", "right", "top"].flatMap((headline) =>
  [undefined, "big"].flatMap((sky) => [undefined, "large", "small"].map((subject) => ({ headline, sky, subject }))),
);

/** Finds the starting points that give a painting. There are none if it was made or changed by hand. */
const combinationOf = (paint) => COMBINATIONS.find((combination) => paintOf(combination) === paint);
const has = (combination, start) => Object.entries(start).every(([kind, value]) => combination?.[kind] === value);

/** The names of those that a painting is made of. */
export function startsIn(paint) {
  return Object.keys(STARTS).filter((name) => has(combinationOf(paint), STARTS[name]));
}

function toggle(start) {
  const { paint } = current();
  const before = combinationOf(paint);
  const [kind] = Object.keys(start);
  go({ paint: paintOf({ ...before, [kind]: has(before, start) ? undefined : start[kind] }) });
  if (!before) toast("This starting point has taken the place of your painting.", () => go({ paint }));
}

export function showStarts({ paint }) {
  const chosen = startsIn(paint);
  for (const button of $("#starts").children) button.ariaPressed = chosen.includes(button.textContent);
}

$("#starts").append(
  ...Object.entries(STARTS).map(([name, start]) =>
    el("button", { onclick: () => toggle(start) }, el("span", { class: "six-by-six" }, swatches(paintOf(start))), name),
  ),
);
