// The routers of the mesh, and a way to ask them all.

import { get, MAX_COUNT } from '../lib/api.js';
import { limiter, Poll } from '../lib/poll.js';
import { compareNames } from '../lib/text.js';

// A browser opens six connections to a host, and the event feed takes one. A router has at most one
// request under way, and once it has failed it waits its turn apart. So the silent do not delay the rest.
const answering = limiter(3);
const failing = limiter(1);
const PATIENCE_MS = 4000;
const INTERVAL_MS_PER_ROUTER = 60;

/** A Poll of the routes of the router that served the page: by role, zone and id, so that the order is stable. */
export let routes;

export function watchRoutes(signal) {
  routes = new Poll(signal, async (round) => {
    const { items } = await get('routers', { count: MAX_COUNT }, round);
    // The zone of a router that has left the roster is null, which would move it.
    const zones = new Map(routes.data?.map((r) => [r.id, r.zone]));
    for (const r of items) {
      if (!r.in_roster) r.zone = zones.get(r.id) ?? null;
    }
    return items.sort((a, b) =>
      (a.role === 'edge') - (b.role === 'edge') || compareNames(a.zone ?? '', b.zone ?? '') || compareNames(a.id, b.id));
  }, () => 1000);
}

/**
 * A Survey polls each router that is in reach, at its own pace. For each it calls
 * newLoader() once, and then the result with a function like get(path, params).
 */
export class Survey {
  #watches = new Map();

  constructor(signal, newLoader) {
    const follow = () => this.#follow(signal, newLoader);
    const timer = setInterval(follow, 250);
    signal.addEventListener('abort', () => clearInterval(timer));
    follow();
  }

  /** Returns a router's Poll, if it is in reach. */
  of(id) {
    return this.#watches.get(id)?.poll;
  }

  #follow(signal, newLoader) {
    const inReach = new Set(routes.data?.filter((r) => r.reachable).map((r) => r.id));
    for (const [id, { end }] of this.#watches) {
      if (inReach.has(id)) continue;
      end.abort();
      this.#watches.delete(id);
    }
    for (const id of inReach) {
      if (!this.#watches.has(id)) this.#watch(id, signal, newLoader());
    }
  }

  #watch(router, signal, load) {
    const end = new AbortController();
    const ask = (round) => (this.of(router)?.error ? failing : answering)(() =>
      load((path, params) => get(path, { ...params, router }, round, PATIENCE_MS)));
    const interval = () => Math.max(1000, this.#watches.size * INTERVAL_MS_PER_ROUTER);
    this.#watches.set(router, { end, poll: new Poll(AbortSignal.any([signal, end.signal]), ask, interval) });
  }
}
