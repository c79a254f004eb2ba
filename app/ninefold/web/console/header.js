// The bar above every view, and the tab's title. Both say how much work waits.

import { address, fill, h, select } from "./dom.js";
import { showTrouble } from "./live.js";
import { may, session, signOut } from "./session.js";
import { lastChat } from "./views/chat.js";

const [nav, count, who, leave] = ["nav", "nav .count", "#who", "#sign-out"].map((each) => document.querySelector(each));
let [heading, waiting] = ["", 0];

/** `roleFor(path)` gives the least role that a view needs. */
export function showHeader(path, roleFor) {
  const { key, me } = session;
  [leave.hidden, nav.hidden] = [!key && !me, !me];
  if (!me) return (fill(who), showWaiting(0));
  const section = `/${path.split("/")[1]}`;
  fill(who, tenantChooser(section), h("span", `${me.name ?? "Unnamed key"} · ${me.role}`));
  for (const link of nav.children) {
    const [to, isHere] = [link.dataset.path, link.dataset.path === section];
    const chat = to === "/chat" && !isHere && lastChat().get();
    link.href = address(to, chat ? { id: chat } : {});
    [link.hidden, link.ariaCurrent] = [!may(roleFor(to)), isHere ? "page" : null];
  }
}

/** What the address names belongs to one tenant, so a switch leads to the start of the same section. */
function tenantChooser(section) {
  const { tenant, tenants } = session.me;
  if (tenants.length === 1) return [h("strong", tenant), " · "];
  const chooser = select(
    "tenant",
    tenants.map(({ id }) => id),
    tenant,
  );
  const onchange = () => (location.hash = address(section, { tenant: chooser.value }));
  return Object.assign(chooser, { ariaLabel: "Tenant", onchange });
}

export function showWaiting(number) {
  waiting = number;
  [count.textContent, count.hidden] = [number, !number];
  showTitle(heading);
}

export function showTitle(text) {
  heading = text;
  const title = [heading, session.me?.tenant, "Ninefold"].filter(Boolean).join(" · ");
  document.title = waiting ? `(${waiting}) ${title}` : title;
}

leave.onclick = () => signOut().catch((error) => showTrouble(leave, `You are still signed in. ${error.message}`));
