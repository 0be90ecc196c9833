// Light or dark: as the system has it, until the user chooses.

import { h } from '../lib/dom.js';
import { redraw } from '../lib/redraw.js';

const KEY = 'signalbox-theme';
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const root = document.documentElement;

// A browser that blocks storage throws, and the choice then lasts as long as the page.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

root.dataset.theme = withStorage((storage) => storage.getItem(KEY)) ?? '';

export function themeButton() {
  const system = systemIsDark.matches ? 'dark' : 'light';
  const other = (root.dataset.theme || system) === 'dark' ? 'light' : 'dark';
  const onclick = () => {
    root.dataset.theme = other === system ? '' : other;
    withStorage((storage) => storage.setItem(KEY, root.dataset.theme));
    redraw();
  };
  const label = `Use the ${other} theme`;
  return h('button.theme', { onclick, title: label, 'aria-label': label },
    h('svg', { viewBox: '0 0 16 16', 'aria-hidden': 'true' }, h('circle', { cx: 8, cy: 8, r: 6.5 }), h('path', { d: 'M8 1.5a6.5 6.5 0 0 1 0 13z' })));
}
