// Trades the key for a cookie. The key itself is never kept.

import { isUploading } from "./adding.js";
import { call, send } from "./api.js";
import { $ } from "./dom.js";
import { forgetUploads } from "./uploaded_examples.js";

const form = $("#sign-in");

/** Waits for the service, however long it is away. */
async function firstAnswer() {
  for (;;) {
    const session = await call("GET", "session", { signal: AbortSignal.timeout(6000) }).catch(() => null);
    $("#outage").hidden = Boolean(session);
    if (session) return session;
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/** Resolves once there is a role, asking for the key if need be. */
export async function signIn() {
  let session = await firstAnswer();
  while (!session.role) {
    form.hidden = false;
    form.elements.key.select();
    await new Promise((resolve) => (form.onsubmit = (event) => resolve(event.preventDefault())));
    const bytes = new TextEncoder().encode(form.elements.key.value.trim());
    const headers = { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
    session = await call("POST", "session", { headers }).catch(({ message }) => ({ message }));
    $("#sign-in-error").textContent = session.message ?? "That key is not valid.";
  }
  if (location.search === "?then=docs") location.replace("docs");
  form.reset();
  form.hidden = true;
  showSession(session);
  addEventListener("refused", async () => showSession(await call("GET", "session")));
}

/** The cookie is shared between tabs, so the role can change at any time. */
export function showSession({ role, keyless }) {
  if (!role) return location.reload();
  document.body.dataset.role = role;
  $("#sign-out").hidden = keyless;
}

$("#sign-out").onclick = async () => {
  if (isUploading() && !confirm("Photos are still being added. Sign out, and leave the rest?")) return;
  window.onbeforeunload = null;
  await forgetUploads();
  await send("DELETE", "session");
  location.reload();
};
