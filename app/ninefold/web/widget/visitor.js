// Who is signed in to the site. Only the site's own backend knows, and it answers with that user's token.

import { pause, Refusal, SILENCE_MS } from "../client/connection.js";
import { forgetInTab } from "../client/storage.js";

function claimsOf(token) {
  return JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
}

/** Gives the `token` and its `owner`, or throws. */
async function fetchToken(url) {
  const response = await fetch(url, { method: "POST", signal: AbortSignal.timeout(SILENCE_MS) });
  const token = response.ok && (await response.json().catch(() => null))?.token;
  if (token && typeof token === "string") {
    const { aud, sub } = claimsOf(token);
    return { token, owner: JSON.stringify([aud, sub]) };
  }
  // A redirect that leads to no token has led to the page for signing in.
  if ([401, 403].includes(response.status) || (response.redirected && response.ok)) {
    throw new Refusal(401, { detail: `${url} says that nobody is signed in.`, code: "signed_out" });
  }
  if (response.ok) throw new Error(`${url} must answer a POST with {"token": "…"}.`);
  throw new Refusal(response.status, { detail: `${url} answered ${response.status}.` });
}

export const isSignedOut = (error) => error?.problem?.code === "signed_out";

export class Visitor {
  owner; // It is undefined before the first answer, and null while nobody is known to be signed in.
  locale = null; // The last token's own.
  isInDoubt = false; // Somebody else may have come, so nothing of the owner's may be shown.
  trouble = null; // Why the last request gave no token.
  #options;
  #token;
  #asking;
  #requests = 0; // Each request has a number.
  #outdated = 0; // The answers up to this number no longer count.
  #doubts = 0;

  /** `url()` is the backend's route. `onOtherUser()` is called before anybody is given the next user's token. */
  constructor(options) {
    this.#options = options;
  }

  /** A credential for `Connection`. It is renewed when it ends. */
  async token(refused) {
    const token = this.#token;
    if (token && token !== refused && claimsOf(token).exp * 1000 > Date.now()) return token;
    return this.#asking ?? this.#ask();
  }

  /** Asks in the background, unless a request is under way. */
  check() {
    (this.#asking ?? this.#ask()).catch(() => {});
  }

  /** Asks anew, since a request that is under way may be older than a sign-in. */
  async confirm() {
    if (this.owner === undefined) await this.token(); // The first answer may set a guest's cookie.
    await this.#ask();
  }

  /** Nothing that the backend has said so far counts any longer. */
  doubt() {
    this.owner ??= null;
    [this.isInDoubt, this.trouble, this.#token, this.#asking] = [true, null, null, null];
    this.#outdated = this.#requests;
    this.#doubts++;
    this.#options.onChange();
  }

  /** Doubts, and asks until the backend says who is there, or until the next doubt. */
  async refresh() {
    this.doubt();
    for (let doubts = this.#doubts, attempt = 0; doubts === this.#doubts; attempt++) {
      const error = await this.token().then(() => null, (error) => error);
      if (doubts !== this.#doubts) return;
      if (error && this.owner) await pause(attempt, error);
      else return void ((this.isInDoubt = false), this.#options.onChange());
    }
  }

  #ask() {
    const number = ++this.#requests;
    const answer = fetchToken(this.#options.url()).catch((error) => ({ error }));
    return (this.#asking = answer.then(({ token, owner, error }) => {
      if (number <= this.#outdated) return this.token();
      if (number === this.#requests) this.#asking = null;
      this.#outdated = number;
      this.#learn(token, owner, error);
      return token ?? Promise.reject(error);
    }));
  }

  #learn(token, owner = null, error = null) {
    const before = this.owner;
    this.trouble = error;
    if (token || isSignedOut(error)) {
      [this.#token, this.owner] = [token, owner];
      if (token) this.locale = claimsOf(token).locale ?? null;
      // A draft or an unsent message is kept under its user's name, but the next person may have typed it.
      forgetInTab((name) => /^ninefold-chat .* (unsent|draft)$/.test(name) && !name.includes(` ${owner} `));
    } else this.owner ??= null;
    // What is typed while the first request is under way belongs to the user whom that request names.
    if (this.owner !== before && !(before === undefined && token)) this.#options.onOtherUser();
    this.#options.onChange();
  }
}
