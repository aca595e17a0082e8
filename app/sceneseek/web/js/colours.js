// Swatches for the colour filter: a fixed set, and the query's own.

import { $, el, refill } from "./dom.js";
import { explain } from "./explanations.js";
import { current, go } from "./state.js";

const SWATCHES = {
  Red: "#c0302a",
  Orange: "#d9822f",
  Yellow: "#e6c63c",
  Green: "#55862f",
  Teal: "#2b9396",
  "Sky blue": "#7fb0e3",
  Blue: "#2856a8",
  Purple: "#7a4aa0",
  Pink: "#e592b4",
  Brown: "#75502e",
  Black: "#141414",
  White: "#f5f5f5",
};

const swatch = (name, colour, state) =>
  el("button", {
    class: "swatch",
    title: name,
    "aria-label": name,
    "aria-pressed": state.colour === colour,
    style: { background: colour },
    onclick: () => go({ colour: current().colour === colour ? null : colour }),
  });

export const colourName = (colour) => Object.keys(SWATCHES).find((name) => SWATCHES[name] === colour) ?? colour;

export async function showColours(state) {
  refill(
    $("#swatches"),
    Object.entries(SWATCHES).map(([name, colour]) => swatch(name, colour, state)),
  );
  const seen = state.id && $("#filters").open && (await explain(state).catch(() => null)); // the listing says why
  if (current().id !== state.id) return;
  const own = seen ? seen.query.colours.map((colour) => swatch(`The query's ${colour}`, colour, state)) : [];
  refill($("#own-colours"), own.length ? [...own, el("span", { class: "muted" }, "from the query")] : []);
}

$("#filters").ontoggle = () => showColours(current());
