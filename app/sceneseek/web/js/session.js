// Trades the key for a cookie. The key itself is never kept.

import { call, send } from "./api.js";
import { $ } from "./dom.js";

const form = $("#sign-in");

/** Resolves once there is a role, asking for the key if need be. */
export async function signIn() {
  let session = await call("GET", "session");
  while (!session.role) {
    form.hidden = false;
    form.elements.key.select();
    await new Promise((resolve) => (form.onsubmit = (event) => resolve(event.preventDefault())));
    const bytes = new TextEncoder().encode(form.elements.key.value.trim());
    const headers = { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
    session = await call("POST", "session", { headers }).catch(({ message }) => ({ message }));
    $("#sign-in-error").textContent = session.message ?? "That key is not valid.";
  }
  form.reset();
  form.hidden = true;
  document.body.dataset.role = session.role;
  $("#sign-out").hidden = session.keyless;
  addEventListener("signedout", () => location.reload());
}

$("#sign-out").onclick = async () => {
  await send("DELETE", "session");
  location.reload();
};
