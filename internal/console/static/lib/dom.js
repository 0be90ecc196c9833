// Views describe the page with h(), and patch() changes only what differs, so
// that focus and selection survive a refresh.
//
// Invariant: a string reaches the page only here, as a text node or as an
// attribute's value. Nothing is ever parsed as markup.

import { visible } from './text.js';

const SVG = 'http://www.w3.org/2000/svg';
const SHOWN_ATTRIBUTES = new Set(['title', 'aria-label']);
const descriptions = new WeakMap(); // of the elements that patch() made

/**
 * Describes an element, as in h('td.number', {title: 'Waiting'}, 3). Props are optional. They are
 * attributes, but for key (the identity among siblings), style (an object), value, selected and on….
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const props = rest[0]?.constructor === Object ? { ...rest.shift() } : {};
  props.class = [...classes, props.class].filter(Boolean).join(' ') || null;
  return new Description(tag, props, rest);
}

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

/** Makes the children of parent match the descriptions. */
export function patch(parent, ...children) {
  const focusPath = [];
  for (let e = document.activeElement; e && e !== document.body; e = e.parentElement) focusPath.push(e);
  patchChildren(parent, children);
  if (document.activeElement === document.body) {
    // The focused element has moved, or has gone and leaves the focus to what contained it.
    const heir = focusPath.find((e, i) => e.isConnected && (i === 0 || e.hasAttribute('tabindex')));
    heir?.focus({ preventScroll: true });
  }
}

// A child without a key is known by its place, in which null and false count.
// So a notice that comes and goes does not disturb its siblings.
function* identify(children, path = '') {
  for (const [i, child] of children.entries()) {
    if (Array.isArray(child)) yield* identify(child, `${path}${i}.`);
    else if (child instanceof Description) yield [`${child.tag} ${path} ${child.props.key ?? i}`, child];
    else if (child != null && child !== false) yield [`${path}${i}`, visible(String(child))];
  }
}

const mounted = new WeakMap(); // for each parent, its nodes by identity

function patchChildren(parent, children) {
  const before = mounted.get(parent) ?? new Map();
  const wanted = new Map(identify(children));
  for (const [id, node] of before) {
    if (!wanted.has(id)) node.remove();
  }
  const after = new Map();
  let next = parent.firstChild;
  for (const [id, child] of wanted) {
    const node = before.get(id) ?? create(parent, child);
    update(node, child);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    after.set(id, node);
  }
  mounted.set(parent, after);
}

function create(parent, child) {
  if (typeof child === 'string') return document.createTextNode(child);
  const isSVG = child.tag === 'svg' || parent.namespaceURI === SVG;
  return isSVG ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function update(node, child) {
  if (typeof child === 'string') {
    if (node.data !== child) node.data = child;
    return;
  }
  const before = descriptions.get(node)?.props ?? {};
  for (const name in { ...before, ...child.props }) {
    if (name !== 'key' && before[name] !== child.props[name]) setProp(node, name, child.props[name]);
  }
  descriptions.set(node, child);
  patchChildren(node, child.children);
}

function setProp(element, name, value) {
  if (name.startsWith('on') || name === 'selected') {
    element[name] = value;
  } else if (name === 'style') {
    for (const property in value) element.style.setProperty(property, value[property]);
  } else if (name === 'value' && element.tagName === 'INPUT') {
    if (element !== document.activeElement) element.value = value; // never under the user's fingers
  } else if (value == null || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, SHOWN_ATTRIBUTES.has(name) ? visible(value) : value);
  }
}
