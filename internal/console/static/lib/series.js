// Figures over time. Routers keep no history, so all of it is what this page has seen.

/** Samples further apart than this have a gap between them, such as while the tab was hidden. */
export const GAP_MS = 20_000;
export const KEPT_MS = 10 * 60_000;
const LEAST_STEP_MS = 900;
const SMOOTHING_MS = 4000;

/** A Series is the points {time, value} of the last ten minutes. */
export class Series {
  points = [];

  add(value, time = Date.now()) {
    if (time - this.points.at(-1)?.time < LEAST_STEP_MS) return;
    this.points.push({ time, value });
    while (time - this.points[0].time > KEPT_MS) this.points.shift();
  }
}

/** A Rate turns the readings of a counter into a rate a second, which is null until there are two. */
export class Rate {
  value = null;
  history = new Series();
  #readings = [];

  add(total, time = Date.now()) {
    const last = this.#readings.at(-1);
    if (last && (total < last.total || time - last.time > GAP_MS)) this.#readings = []; // a restart, or a gap
    this.#readings.push({ total, time });
    while (this.#readings.length > 2 && time - this.#readings[1].time >= SMOOTHING_MS) this.#readings.shift();
    const [first] = this.#readings;
    this.value = time - first.time < LEAST_STEP_MS ? null : (total - first.total) * 1000 / (time - first.time);
    if (this.value != null) this.history.add(this.value, time);
    return this;
  }
}

/** Returns a function that gives each row of a listing the Rates of some counters. It forgets rows that go. */
export function rateKeeper(...counters) {
  let kept = new Map();
  return (rows) => {
    const before = kept;
    kept = new Map();
    return rows.map((row) => {
      const rates = before.get(row.id) ?? Object.fromEntries(counters.map((counter) => [counter, new Rate()]));
      for (const counter of counters) rates[counter].add(row[counter]);
      kept.set(row.id, rates);
      return { ...row, rates };
    });
  };
}

/** Adds up what is known of some figures, and returns null if nothing is. */
export function sum(figures) {
  const known = figures.filter((figure) => figure != null);
  return known.length > 0 ? known.reduce((a, b) => a + b) : null;
}
