// Who is signed in. The server decides what they may do; the pages only hide the rest.

import { api } from "./api.js";

const ROLES = ["viewer", "editor", "admin"];

export let user = null;

export const can = (role) => ROLES.indexOf(user?.role) >= ROLES.indexOf(role);

export async function signIn(credentials) {
  user = await api.post("/session", credentials);
}

export async function signOut() {
  await api.delete("/session");
  location.assign("/");
}

/** Signs in with a `#token=` link, which leaves the address first, or finds the present session. */
export async function resume() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    history.replaceState(null, "", location.pathname + location.search);
    return signIn({ token });
  }
  try {
    user = await api.get("/session");
  } catch (error) {
    if (error.status !== 401) throw error;
  }
}
