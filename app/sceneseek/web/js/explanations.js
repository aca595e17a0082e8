// What the model sees in the query, and how a result differs from it. Answers are remembered, and failures are not.

import { call } from "./api.js";
import { cached } from "./dom.js";
import { exampleFields } from "./state.js";

const known = new Map();

export function explain(state, match = {}, box) {
  const key = [state.id, state.crop, match.id, match.sha256, match.mirrored, box].join();
  const ask = async () =>
    call("POST", "explain", {
      form: { ...(await exampleFields(state)), match_id: match.id, mirrored: match.mirrored, box },
    });
  return cached(known, key, ask);
}

addEventListener("librarychange", () => known.clear());
