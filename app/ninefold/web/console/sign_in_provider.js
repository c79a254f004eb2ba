// The trip to the sign-in provider's page, and back.

import { Connection, read, SILENCE_MS } from "../client/connection.js";
import { keepInBrowser, keepInTab, keptInBrowser, keptInTab } from "../client/storage.js";

const ATTEMPT = "ninefold-sign-in";
const AFRESH = "ninefold-sign-in-afresh";

/** For the requests that come before anybody is known. */
export const asAnybody = (path, body) =>
  new Connection("..", () => null).request(path, {
    body,
    headers: { "Ninefold-Person": "*" },
    signal: AbortSignal.timeout(SILENCE_MS),
  });

/** Gives `{provider, console_url}` if people can sign in, and else null. */
export async function signInOffer() {
  const offer = await read(asAnybody("/sign-in")).catch((error) => (error.status === 404 ? {} : Promise.reject(error)));
  return offer.provider ? offer : null;
}

/** The next time, the provider asks who it is, though it still knows the last person. */
export const askAfresh = () => keepInBrowser(AFRESH, true);

/** Leaves for the provider's page. The address to come back to stays in the tab, and is never sent. */
export async function goToProvider() {
  const { url, attempt } = await read(asAnybody("/sign-in/begin", { afresh: Boolean(keptInBrowser(AFRESH)) }));
  keepInTab(ATTEMPT, { attempt, state: new URL(url).searchParams.get("state"), hash: location.hash });
  location.assign(url);
}

/** Takes the provider's answer out of the address, before any view reads that. */
function takeAnswer() {
  const places = [location.hash, location.search].map((each) => new URLSearchParams(each.slice(1)));
  const answer = places.find((each) => each.has("state") && (each.has("code") || each.has("error")));
  if (!answer || (answer === places[0] && location.hash.startsWith("#/"))) return null;
  const begun = keptInTab(ATTEMPT);
  keepInTab(ATTEMPT, null);
  history.replaceState(null, "", location.pathname + (begun?.hash ?? ""));
  return { begun, answer: Object.fromEntries(answer) };
}

async function finishSignIn({ begun, answer: { state, code, error, error_description } }) {
  // Anybody can make a link that looks like an answer, so nothing of it is shown unless it has our state.
  if (begun?.state !== state) throw new Error("This sign-in was not begun in this tab. Please sign in again.");
  askAfresh(); // If this account is refused, the next try can take another.
  if (!code) throw new Error(`The provider said: ${(error_description || error).slice(0, 300)}`);
  await asAnybody("/sign-in/finish", { attempt: begun.attempt, state, code });
  keepInBrowser(AFRESH, null);
}

const answered = takeAnswer();

/** If the page was opened by the provider's answer, this is settled once the service has taken or refused it. */
export const returning = answered && finishSignIn(answered);
