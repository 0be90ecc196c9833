// Asking again and again, but never from a hidden tab.

import { redraw } from './redraw.js';
import { route } from './route.js';

const INTERVAL_MS = 1500;

/** Keeps the latest result of load(signal) in data, and its latest failure in error, until signal ends it. */
export class Poll {
  data = null;
  error = null;
  isOutdated = false; // data answers an earlier question
  #round = new AbortController();

  constructor(signal, load, interval = () => INTERVAL_MS) {
    this.#run(signal, load, interval);
  }

  /** Gives up the request under way, and asks at once. */
  refresh() {
    this.#round.abort();
  }

  /** Refreshes whenever the route changes, for a load that reads its parameters. */
  followRoute(signal) {
    route.addEventListener('change', () => {
      this.isOutdated = true;
      this.refresh();
    }, { signal });
    return this;
  }

  async #run(signal, load, interval) {
    const stop = () => this.#round.abort();
    signal.addEventListener('abort', stop);
    while (!signal.aborted) {
      this.#round = new AbortController();
      const round = this.#round.signal;
      if (document.hidden) {
        await wait(round, (done) => document.addEventListener('visibilitychange', done, { signal: round }));
      } else {
        await this.#ask(load, round);
        await wait(round, (done) => setTimeout(done, interval()));
      }
      stop();
    }
  }

  async #ask(load, round) {
    let outcome;
    try {
      outcome = { data: await load(round), error: null };
    } catch (error) {
      if (error.status === undefined) reportError(error); // a fault of ours, not the router's
      outcome = { data: this.isOutdated ? null : this.data, error };
    }
    if (round.aborted) return;
    Object.assign(this, outcome, { isOutdated: false });
    redraw();
  }
}

/** Waits until start has called back, or signal has ended. */
function wait(signal, start) {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    signal.addEventListener('abort', resolve);
    start(resolve);
  });
}

/** Returns a function that runs jobs in their order, at most a number at a time. */
export function limiter(free) {
  const waiting = [];
  return async (job) => {
    if (free > 0) free--;
    else await new Promise((resolve) => waiting.push(resolve));
    try {
      return await job();
    } finally {
      if (waiting.length > 0) waiting.shift()();
      else free++;
    }
  };
}
