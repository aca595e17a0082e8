// On a phone the results are far below the frame. The first few are repeated under it, so that each stroke shows.

import { thumbnailOf } from "./api.js";
import { WHOLE, aspectOf, wholeAround } from "./boxes.js";
import { shownImages } from "./cards.js";
import { $, el, styleOver } from "./dom.js";
import { cropOf } from "./pins.js";
import { current, go, isSearch } from "./state.js";

const COUNT = 8;

function small(image) {
  const box = cropOf(image) ?? WHOLE;
  const onclick = ({ currentTarget }) => {
    currentTarget.focus(); // which Safari would not do, and which tells the open photo where to return
    go({ open: image.id });
  };
  const picture = el("img", { src: thumbnailOf(image), alt: "", style: styleOver(wholeAround(box)) });
  return el(
    "button",
    { "aria-label": `Open ${image.name}`, style: { "--ratio": aspectOf(box, image) }, onclick },
    picture,
  );
}

function showPeek() {
  const images = isSearch(current()) ? shownImages().slice(0, COUNT) : [];
  $("#peek").replaceChildren(...images.map(small));
}

for (const event of ["listingchange", "pinschange"]) addEventListener(event, showPeek);
