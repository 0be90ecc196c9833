// What the console says, or asks, over the view.

import { h, patch } from '../lib/dom.js';
import { button } from './basics.js';

const TOAST_MS = 8000;
let toasts = [];
let serial = 0;

/** Tells the result of an action. A failure stays until it is dismissed. */
export function toast(tone, text) {
  const key = ++serial;
  const dismiss = () => showToasts(toasts.filter((t) => t.key !== key));
  showToasts([...toasts.slice(-2), { key, tone, text, dismiss }]);
  if (tone !== 'bad') setTimeout(dismiss, TOAST_MS);
}

function showToasts(list) {
  toasts = list;
  patch(document.getElementById('toasts'), toasts.map(({ key, tone, text, dismiss }) =>
    h('p.toast', { key, class: tone }, h('span', text), button('×', { 'aria-label': 'Dismiss', onclick: dismiss }))));
}

/** Asks before something that cannot be undone, and resolves to whether to do it. Cancel has the focus. */
export function confirmAction(title, explanation, verb) {
  const dialog = document.getElementById('confirm');
  return new Promise((resolve) => {
    // The event "close" will not do: it comes late, and could answer the next question.
    const answer = (isYes) => () => {
      dialog.close();
      resolve(isYes);
    };
    patch(dialog,
      h('h2', { id: 'confirm-title' }, title),
      explanation,
      h('div.controls',
        button('Cancel', { autofocus: '', onclick: answer(false) }),
        button(verb, { class: 'danger', onclick: answer(true) })));
    dialog.oncancel = answer(false);
    dialog.showModal();
  });
}
