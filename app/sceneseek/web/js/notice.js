// What is said below the photos: that they are loading, why there are none, or what went wrong.

import { $, el } from "./dom.js";
import { recordOf } from "./library.js";
import { toast } from "./messages.js";
import { partsOf } from "./search_parts.js";
import { NO_EXAMPLES, go } from "./state.js";
import { isUpload } from "./uploaded_examples.js";
import { findsAny } from "./views.js";

export function say(title, text, ...actions) {
  const lines = [title && el("strong", {}, title), text && el("p", { class: "muted" }, text), ...actions];
  $("#notice").replaceChildren(...lines.filter(Boolean));
}

const action = (label, onclick) => el("button", { onclick }, label);

/** Tries the search without each of its parts, and names those that stand between it and a result. */
export async function sayWhyEmpty(state, view, signal) {
  const parts = partsOf(state).filter(({ narrows }) => narrows);
  if (!parts.length) return say(...view.empty);
  say("No photos match");
  const trials = await Promise.allSettled(parts.map(({ without }) => findsAny({ ...state, ...without }, signal)));
  if (signal.aborted || $("#items .card")) return;
  const obstacles = parts.filter((_, n) => trials[n].value);
  if (obstacles.length) {
    const buttons = obstacles.map(({ label, without }) => action(label, () => go(without)));
    return say(
      "No photos match",
      `There are some if you take away ${obstacles[1] ? "one of these" : "this"}:`,
      ...buttons,
    );
  }
  const withoutAny = Object.assign({}, ...parts.map(({ without }) => without));
  const names = parts.map(({ label }) => label).join("; ");
  say(
    "No photos match",
    `None passes all of these: ${names}.`,
    action("Take them away", () => go(withoutAny)),
  );
}

export async function sayWhyFailed(state, error, retry, signal) {
  const gone = error.status === 404 ? await removedExamples(state) : [];
  if (signal.aborted) return;
  if (gone.includes(state.id)) {
    const clear = action("Clear the query", () => go(NO_EXAMPLES));
    say("The query photo is no longer in the library", "It has been removed, or its file has gone.", clear);
  } else if (gone.length) {
    const without = (side) => state[side].filter((id) => !gone.includes(id));
    toast("An example is no longer in the library, and has been left out.");
    go({ like: without("like"), unlike: without("unlike") }, { replace: true });
  } else {
    say("That did not work", error.message, action("Try again", retry));
  }
}

async function removedExamples({ id, like, unlike }) {
  const ids = [id, ...like, ...unlike].filter((example) => example && !isUpload(example));
  const answers = await Promise.allSettled(ids.map(recordOf));
  return ids.filter((_, n) => answers[n].reason?.status === 404);
}
