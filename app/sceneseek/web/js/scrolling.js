// Keeps the scroll position. A change of search never moves it more than it must.

import { allCards, cardOf } from "./cards.js";
import { $ } from "./dom.js";

history.scrollRestoration = "manual";

/** Notes the scroll position in the history's current entry, with how many pages were loaded. */
export function rememberPlace(pages) {
  history.replaceState({ ...history.state, pages, top: scrollY }, "");
}

export const rememberedPlace = () => (history.state?.pages ? history.state : null);

/**
 * Returns to a remembered place. Without one, it scrolls only if the first photo is above the window, and only so far.
 * So a control that is in use never moves: the panel is above the photos on a phone, and otherwise stays beside them.
 */
export function scrollToPlace(place) {
  const listingTop = scrollY + $("#listing").getBoundingClientRect().top - Math.max(headerBottom(), 0);
  const top = place ? place.top : Math.min(scrollY, listingTop);
  if (top !== scrollY) scrollTo(0, top);
}

const headerBottom = () => $("header").getBoundingClientRect().bottom;

/** Redraws the cards, and keeps the first one in the window where it was. */
export function holdingPlace(redraw) {
  const isInListing = $("#listing").getBoundingClientRect().top < 0;
  const tops = allCards().map(({ image, node }) => ({ id: image.id, top: node.getBoundingClientRect().top }));
  redraw();
  const anchor = isInListing && tops.find(({ id, top }) => top > 0 && cardOf(id));
  if (anchor) scrollBy(0, cardOf(anchor.id).node.getBoundingClientRect().top - anchor.top);
}
