// A real OpenID provider on loopback, with a new signing key at each start. Its argument is JSON.
// Its own sign-in page would load a font from another host, so it has this one.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import Provider from "oidc-provider";

const { issuer, secret, redirect, people, tls } = JSON.parse(process.argv[2]);
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const PAGE = '<!doctype html><form><label>Account <input name="account"></label><button>Continue</button></form>';

const provider = new Provider(issuer, {
  clients: [{ client_id: "ninefold", client_secret: secret, redirect_uris: [redirect] }],
  jwks: { keys: [{ ...key, kid: randomUUID() }] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  claims: { openid: ["sub"], profile: ["name"], email: ["email"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, name) => ({ accountId: name, claims: () => ({ sub: name, name, groups: people[name] }) }),
  renderError: (context, out) => void (context.body = out),
  async loadExistingGrant({ oidc }) {
    const grant = new provider.Grant({ clientId: "ninefold", accountId: oidc.session.accountId });
    grant.addOIDCScope(oidc.params.scope);
    await grant.save();
    return grant;
  },
});
const usual = provider.callback();

function answer(request, response) {
  const { pathname, searchParams } = new URL(request.url, issuer);
  if (!pathname.startsWith("/interaction/")) return usual(request, response);
  const accountId = searchParams.get("account");
  if (!accountId) return response.setHeader("Content-Type", "text/html").end(PAGE);
  const refusal = { error: "access_denied", error_description: `There is no ${accountId}` };
  return provider.interactionFinished(request, response, accountId in people ? { login: { accountId } } : refusal);
}

const files = tls && { cert: readFileSync(`${tls}.crt`), key: readFileSync(`${tls}.key`) };
(files ? https.createServer(files, answer) : http.createServer(answer)).listen(new URL(issuer).port, "127.0.0.1");
