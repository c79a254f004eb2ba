// The user's token, which the widget gets from the site's own backend.

import { Refusal, SILENCE_MS } from "../client/connection.js";

function claimsOf(token) {
  return JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
}

/** Who a token is for. */
export function ownerOf(token) {
  const { aud, sub } = claimsOf(token);
  return JSON.stringify([aud, sub]);
}

/**
 * A credential for `Connection`, from your backend's `tokenUrl`, renewed when it ends.
 * If the user has signed out or changed, it calls `onOtherUser`, and sends nothing more in the first one's name.
 */
export function tokensFrom(tokenUrl, onOtherUser) {
  let token, fetching;
  async function fetchToken() {
    const response = await fetch(tokenUrl, { method: "POST", signal: AbortSignal.timeout(SILENCE_MS) });
    if (!response.ok) {
      const isSignedOut = [401, 403].includes(response.status);
      if (isSignedOut && token) onOtherUser();
      const detail = `${tokenUrl} answered ${response.status}.`;
      throw new Refusal(response.status, { detail, code: isSignedOut && "signed_out" });
    }
    const fresh = (await response.json()).token;
    if (typeof fresh !== "string") throw new Error(`${tokenUrl} must answer a POST with {"token": "…"}.`);
    if (token && ownerOf(fresh) !== ownerOf(token)) {
      onOtherUser();
      throw new Refusal(401, { detail: "Another user has signed in." });
    }
    return (token = fresh);
  }
  return async (refused) => {
    if (token && token !== refused && claimsOf(token).exp * 1000 > Date.now()) return token;
    return (fetching ??= fetchToken().finally(() => (fetching = null)));
  };
}
