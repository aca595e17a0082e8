// The shape of the frame that photos are cropped to. The paint grid and the cards take it.

import { aspectOf } from "./boxes.js";
import { shownImages } from "./cards.js";
import { $, el, showValue, setStyle } from "./dom.js";
import { current, go, ratioIn } from "./state.js";

const NAMES = { "3:1": "Banner", "16:9": "16:9", "3:2": "3:2", "1:1": "Square", "4:5": "4:5", "9:16": "Story" };
const ADVICE = "Type a ratio such as 5:4, 1200x628 or 1.91, from 1:10 to 10:1.";
const typed = $("#typed-shape input");

export function shapeName(aspect) {
  if (aspect === "query") return "The query's shape";
  return NAMES[aspect] && NAMES[aspect] !== aspect ? `${NAMES[aspect]} ${aspect}` : `Shape ${aspect}`;
}

export function showShapes({ aspect = "", id }) {
  for (const button of document.querySelectorAll("#shaping button")) button.ariaPressed = button.value === aspect;
  $("#own-shape").hidden = !id;
  showValue(typed, NAMES[aspect] || aspect === "query" ? "" : aspect);
  if (aspect !== "query") setStyle(document.body, { "--aspect": ratioIn(aspect) ?? null });
}

const shapeButton = (value, name) =>
  el(
    "button",
    { value, title: value ? shapeName(value) : "Whole photos", class: value ? "" : "any" },
    el("span", { class: "outline" }, el("i", { style: { "--ratio": ratioIn(value) ?? 1.25 } })),
    name,
  );

$("#shapes").append(shapeButton("", "Any"), ...Object.entries(NAMES).map((entry) => shapeButton(...entry)));
for (const button of document.querySelectorAll("#shaping button")) {
  button.onclick = () => {
    typed.value = "";
    go({ aspect: button.value });
  };
}

function takeTyped() {
  const aspect = typed.value.replace(/\s/g, "").replace(/[x×/]/i, ":").replaceAll(",", ".");
  typed.setCustomValidity(aspect && !ratioIn(aspect) ? ADVICE : "");
  if (!typed.reportValidity()) return;
  if (NAMES[aspect]) typed.value = ""; // its button shows it
  go({ aspect });
}

typed.oninput = () => typed.setCustomValidity("");
typed.onchange = takeTyped;
$("#typed-shape").onsubmit = (event) => event.preventDefault();

// Only the server knows the query's shape, since that leaves out any borders. Every result has it.
addEventListener("listingchange", () => {
  const [first] = shownImages();
  if (current().aspect === "query" && first?.box) setStyle(document.body, { "--aspect": aspectOf(first.box, first) });
});
