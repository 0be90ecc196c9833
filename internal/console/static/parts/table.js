import { h } from '../lib/dom.js';
import { number } from '../lib/format.js';

/**
 * A column is {title, cell(row), class, hint}. The class "number" aligns it to the right,
 * and a narrow screen leaves out those that are "minor".
 */
export function table(label, columns, rows, keyOf = (row) => row.id) {
  return h('div.scroller', { role: 'region', 'aria-label': label, tabindex: -1 },
    h('table',
      h('thead', h('tr', columns.map((c) => h('th', { scope: 'col', class: c.class, title: c.hint }, c.title)))),
      h('tbody', rows.map((row) => h('tr', { key: keyOf(row) }, columns.map((c) => h('td', { class: c.class }, c.cell(row))))))));
}

/** Returns a column of figures, in which zeros recede. */
export function figures(title, figureOf, { format = number, minor = false, hint } = {}) {
  const cell = (row) => {
    const figure = figureOf(row);
    return h('span', { class: !figure && 'muted' }, format(figure));
  };
  return { title, hint, cell, class: minor ? 'number minor' : 'number' };
}
