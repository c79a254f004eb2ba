// Asks for a tenant's key, and keeps it once the service has taken it.

import { Connection } from "../../client/connection.js";
import { failure, field, form, h, submit } from "../dom.js";
import { changeKey, session } from "../session.js";

export function signIn() {
  const check = async ({ key }) => {
    if (!/^[!-~]+$/.test(key.trim())) throw new Error("That is not a key. Keys begin with nfk_.");
    await new Connection("..", () => key.trim()).request("/me");
    changeKey(key.trim());
  };
  const input = h("input", { name: "key", type: "password", required: true, autofocus: true });
  const why = session.reason && failure({ message: `You were signed out. ${session.reason}` });
  return h(
    "section.card.narrow",
    h("h1", "Sign in"),
    h("p.muted", "The key stays in this tab, and is forgotten when you close it."),
    form(check, field("Tenant key", input), submit("Sign in"), why),
  );
}
