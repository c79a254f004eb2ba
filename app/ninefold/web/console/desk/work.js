// How much work waits in a person's tenants. It is watched from every view, for as long as they are signed in.

import { keepInTab, keptInTab } from "../../client/storage.js";
import { apiFor } from "../api.js";
import { sum } from "../format.js";
import { poll } from "../live.js";
import { connectionFor, may, rememberedAcrossTenants, session } from "../session.js";

export const KINDS = ["approvals", "unknown_outcomes", "follow_ups", "waiting"];
const ONE_TENANT = "ninefold-console one tenant";
const OTHERS_AT_ONCE = 8; // A person may have a thousand tenants, so the others take turns.
const WHILE_HIDDEN_MS = 30_000;
const HEARTBEAT_MS = 60_000;

/** The one watcher of this sign-in. */
export const work = () => (rememberedAcrossTenants("work").watcher ??= new Work());

class Work extends EventTarget {
  counts = new Map(); // `GET /desk/counts`, by tenant.
  readLists = null; // While the queue is shown, it is called with each tenant whose counts have been read.
  #turn = 0;
  #signal = session.signedIn.signal;

  constructor() {
    super();
    this.lookNow = poll(() => this.#look(), this.#signal);
    this.#every(WHILE_HIDDEN_MS, () => document.hidden && this.#look().catch(() => {})); // For the tab's title.
    this.#keepAssignments();
  }

  get showsAll() {
    return !keptInTab(ONE_TENANT);
  }

  set showsAll(value) {
    keepInTab(ONE_TENANT, !value);
    this.lookNow();
  }

  /** Those whose work is shown. */
  get tenants() {
    return this.showsAll ? session.me.tenants.map(({ id }) => id) : [session.me.tenant];
  }

  /** An owner is "mine", "nobody" or "others". */
  total(kinds = KINDS, owners = ["mine", "nobody"]) {
    const known = this.tenants.map((tenant) => this.counts.get(tenant)).filter(Boolean);
    return sum(known.flatMap((counts) => kinds.flatMap((kind) => owners.map((owner) => counts[kind][owner]))));
  }

  async #look() {
    const others = this.tenants.filter((tenant) => tenant !== session.me.tenant);
    const due = others.slice(0, OTHERS_AT_ONCE).map(() => others[this.#turn++ % others.length]);
    const results = await Promise.allSettled([session.me.tenant, ...due].map((tenant) => this.#read(tenant)));
    if (!this.#signal.aborted) this.dispatchEvent(new Event("change"));
    for (const { reason } of results) if (reason) throw reason;
  }

  async #read(tenant) {
    const counts = await apiFor(tenant).get("/desk/counts");
    if (!document.hidden) await this.readLists?.(tenant, counts);
    this.counts.set(tenant, counts);
  }

  /** Only a person who touches the page keeps their customers. A tab that was left open gives them back. */
  #keepAssignments() {
    let wasTouched = false;
    for (const name of ["keydown", "pointerdown", "wheel"]) {
      addEventListener(name, () => (wasTouched = true), { signal: this.#signal, passive: true });
    }
    const hasSome = (tenant) => [...KINDS, "answered"].some((kind) => this.counts.get(tenant)[kind].mine);
    this.#every(HEARTBEAT_MS, () => {
      const worked = [...this.counts.keys()].filter((tenant) => tenant === session.me.tenant || hasSome(tenant));
      const tenants = wasTouched ? worked.filter((tenant) => may("staff", tenant)) : [];
      for (const tenant of tenants)
        connectionFor(tenant)
          .request("/desk/heartbeat", { method: "POST" })
          .catch(() => {});
      wasTouched = false;
    });
  }

  #every(ms, act) {
    const timer = setInterval(act, ms);
    this.#signal.addEventListener("abort", () => clearInterval(timer));
  }
}
