// One address: the story that "signalbox why" tells, and each consumer's share of the traffic.

import { routes, Survey } from '../data/routers.js';
import { get, MAX_COUNT } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { rate } from '../lib/format.js';
import { Poll } from '../lib/poll.js';
import { hrefWith, route } from '../lib/route.js';
import { rateKeeper, sum } from '../lib/series.js';
import { compareNames } from '../lib/text.js';
import { badge, card, empty, heading, meter, name, notice, polled, routerLink } from '../parts/basics.js';
import { routerChooser } from '../parts/paging.js';
import { figures, table } from '../parts/table.js';

export const title = 'Why';
export const subject = ['address', 'router'];

const MOST_CONSUMERS = 100;

export function open(signal) {
  const { address, router } = route.params;
  const top = () => heading(title, 'Where an address’s messages go, and what holds them up.', form(address), routerChooser());
  if (!address) return () => [top(), card(null, empty('Name an address', 'It need not be in use: you will see the rule that would apply.'))];

  const story = new Poll(signal, (round) => get('why', { address, router }, round), () => 2000);
  let survey; // starts once the router has told the address's normal form
  return () => [top(), polled(story, (told) => {
    survey ??= new Survey(signal, () => newLoader(told.address));
    return [storyCard(told), consumersCard(survey)];
  })];
}

function form(address = '') {
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = hrefWith({ address: event.target.elements.address.value });
  };
  return h('form', { onsubmit },
    h('input', { name: 'address', 'aria-label': 'Address', placeholder: 'Address', required: '', spellcheck: 'false', autocapitalize: 'off', value: address }),
    h('button.primary', 'Explain'));
}

function storyCard({ address, held_up: isHeldUp, lines }) {
  return card(h('span', name(address), ' ', isHeldUp ? badge('warn', 'held up') : badge('good', 'not held up')),
    h('ul.story', lines.map(storyLine)));
}

// A line is "topic: words". One that is indented gives a remedy for the hold-up above it, often with a command.
function storyLine(line) {
  if (line.startsWith(' ')) {
    const [, advice, command] = line.match(/^ +(.*?(?:: (?=signalbox )|$))(.*)$/s);
    return h('li.warn', h('span'), h('span', advice, h('code.name', command)));
  }
  const [, topic, words] = line.match(/^(?:([a-z][a-z ]*): )?(.*)$/s);
  return h('li', { class: topic === 'held up' && 'warn' }, h('span.topic', topic), name(words));
}

function newLoader(address) {
  const withRates = rateKeeper('messages_out');
  return async (ask) => {
    const { items, next } = await ask('links', { address, count: MAX_COUNT });
    return { links: withRates(items.filter((link) => link.role !== 'sender')), isWhole: next == null };
  };
}

function consumersCard(survey) {
  const answers = (routes.data ?? []).map(({ id }) => ({ router: id, poll: survey.of(id) }));
  const links = answers
    .flatMap(({ router, poll }) => (poll?.data && !poll.error ? poll.data.links.map((link) => ({ ...link, router })) : []))
    .sort((a, b) => compareNames(a.name, b.name) || compareNames(a.router, b.router));
  const isPartial = links.length > MOST_CONSUMERS || answers.some(({ poll }) => poll?.error || poll?.data?.isWhole === false);
  const total = sum(links.map(rateOf));
  return links.length > 0 && card('Consumers',
    isPartial && notice('info', 'There may be more: a router did not answer, or has too many links to list here.'),
    table('Consumers', columns(total), links.slice(0, MOST_CONSUMERS), (link) => `${link.router}/${link.id}`));
}

const rateOf = (link) => link.rates.messages_out.value;

const columns = (total) => [
  { title: 'Name', cell: (l) => [name(l.name), h('span.muted.minor', l.role !== 'consumer' && ` ${l.role}`, l.group && [' in ', name(l.group)])] },
  { title: 'Router', cell: (l) => routerLink(l.router) },
  {
    title: 'Share',
    class: 'wide',
    cell: (l) => h('span.gauge.long', meter(rateOf(l) / total), h('span', total > 0 ? `${Math.round(100 * rateOf(l) / total)}%` : '–')),
  },
  figures('Out/s', rateOf, { format: rate }),
  figures('Credit', (l) => l.credit, { minor: true }),
  figures('Unsettled', (l) => l.unsettled, { minor: true }),
];
