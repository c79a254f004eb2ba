// Sends a person to their provider, or asks for a tenant's key and keeps it once the service has taken it.

import { Connection } from "../../client/connection.js";
import { failure, field, folded, form, h, submit } from "../dom.js";
import { changeKey, session } from "../session.js";
import { goToProvider, signInOffer } from "../sign_in_provider.js";

function withKey(isOnlyWay) {
  const check = async ({ key }) => {
    if (!/^[!-~]+$/.test(key.trim())) throw new Error("That is not a key. Keys begin with nfk_.");
    await new Connection("..", () => key.trim()).request("/me");
    changeKey(key.trim());
  };
  const input = h("input", { name: "key", type: "password", required: true, autofocus: isOnlyWay });
  return [
    h("p.muted", "The key stays in this tab, and is forgotten when you close it."),
    form(check, field("Tenant key", input), submit("Sign in")),
  ];
}

function withProvider({ provider, console_url }) {
  const title = `Sign in with ${provider}`;
  // The provider sends people back to one address only, and a tab keeps nothing from another.
  if (new URL(console_url).href !== location.origin + location.pathname.replace(/index\.html$/, "")) {
    return h("p", h("a", { href: console_url + location.hash }, `Go to ${console_url} to sign in with ${provider}`));
  }
  return form(goToProvider, h("button.primary", { autofocus: true }, title));
}

export async function signIn() {
  const { reason, refusal } = session;
  const offer = await signInOffer().catch(() => null);
  return h(
    "section.card.narrow",
    h("h1", "Sign in"),
    reason && failure({ message: `You were signed out. ${reason}` }),
    refusal && failure({ message: `The sign-in failed. ${refusal.message}` }),
    offer ? [withProvider(offer), folded("Use a key instead", withKey(false))] : withKey(true),
  );
}
