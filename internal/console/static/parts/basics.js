// The small parts that views are made of. A tone is good, warn, bad, info, or none.

import { session } from '../data/session.js';
import { h } from '../lib/dom.js';
import { href } from '../lib/route.js';

/** Shows text that a client chose, set apart so that its direction cannot disturb its neighbours. */
export const name = (text) => (text == null ? '–' : h('bdi.name', text));

export const addressLink = (address) => h('a', { href: href('why', { address }) }, name(address));

export const routerLink = (router) => h('a', { href: href('mesh', { router }) }, name(router));

export const badge = (tone, text) => h('span.badge', { class: tone }, text);

export const heading = (title, subtitle, ...controls) =>
  h('div.heading', h('div', h('h1', title), subtitle && h('p.muted', subtitle)), h('div.controls', controls));

export const card = (title, ...content) => h('section.card', title && h('h2', title), content);

export const tile = (label, value, detail, tone) =>
  h('div.tile', { class: tone }, h('dt', label), h('dd.value', value), h('dd.detail', detail));

export const facts = (...pairs) =>
  h('dl.facts', pairs.map((pair) => pair && h('div', h('dt', pair[0]), h('dd', pair[1]))));

export const empty = (title, hint) => h('div.empty', h('p.title', title), hint && h('p', hint));

export const loading = () => h('div.empty.loading', h('p', 'Loading…'));

export const notice = (tone, ...content) => h('p.notice', { class: tone, role: tone === 'bad' && 'alert' }, content);

export const meter = (fraction, tone) =>
  h('span.meter', { class: tone }, h('span', { style: { width: `${Math.min(fraction || 0, 1) * 100}%` } }));

/** A button that is disabled stays in the keyboard's reach. If disabled is text, that is the reason. */
export function button(label, { onclick, disabled, ...props }) {
  return h('button', {
    type: 'button',
    title: typeof disabled === 'string' && disabled,
    'aria-disabled': Boolean(disabled) && 'true',
    onclick: disabled ? null : onclick,
    ...props,
  }, label);
}

/** Shows the data of a Poll, under its error if it has one that the banner does not tell already. */
export function polled(poll, describe) {
  return [
    poll.error && !session.error && notice('bad', poll.data ? 'These figures are old: ' : 'No figures: ', poll.error.message),
    poll.data
      ? h('div.stack', { class: (poll.error || poll.isOutdated) && !session.error && 'stale' }, describe(poll.data))
      : !poll.error && loading(),
  ];
}
