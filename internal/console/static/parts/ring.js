// Where routers stand on the map. A place follows from the order of the routers alone, so
// nothing moves when links change or a router dies, and no link passes through a router.

const MOST_CARDS = 6;

/**
 * Returns {width, height, places, card}, with the origin in the middle. A few routers are cards of the size
 * card. More are dots with labels that point outwards, each with room for labelLength characters.
 */
export function layOut(routers, width) {
  const isNarrow = width < 560;
  if (routers.length <= (isNarrow ? 3 : MOST_CARDS)) {
    const card = isNarrow ? { width: 112, height: 54 } : { width: 148, height: 58 };
    const height = routers.length < 3 ? 200 : isNarrow ? 320 : 390;
    const reach = [Math.min(width - card.width - 16, 560) / 2, (height - card.height - 40) / 2];
    return { width, height, card, labelLength: isNarrow ? 10 : 14, places: stretch(around(routers, 1), reach) };
  }
  const height = Math.min(width, 420 + routers.length * 5, Math.max(540, innerHeight - 250));
  const longest = Math.max(...routers.map((r) => r.id.length));
  const labelLength = Math.min(longest, isNarrow ? 10 : 14);
  const radius = height / 2 - 22 - labelLength * (isNarrow ? 5 : 6.5);
  const spacing = 2 * Math.PI * radius / routers.length;
  return { width, height, labelLength, radius, spacing, places: around(routers, radius) };
}

// Clockwise from the top, with an empty place between zones.
function around(routers, radius) {
  const group = (r) => `${r.role}/${r.zone}`;
  const hasGaps = routers.length > MOST_CARDS;
  let slots = 0;
  const slotOf = routers.map((r, i) => {
    if (hasGaps && group(r) !== group(routers.at(i - 1))) slots++;
    return slots++;
  });
  const start = routers.length === 2 ? -Math.PI : -Math.PI / 2;
  return new Map(routers.map((r, i) => {
    const angle = start + 2 * Math.PI * slotOf[i] / slots;
    return [r.id, { x: radius * Math.cos(angle), y: radius * Math.sin(angle), angle }];
  }));
}

// Fills the box that reaches so far from the origin.
function stretch(places, reach) {
  for (const [i, axis] of ['x', 'y'].entries()) {
    const values = [...places.values()].map((p) => p[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    for (const p of places.values()) {
      p[axis] = most - least < 0.01 ? 0 : reach[i] * (2 * (p[axis] - least) / (most - least) - 1);
    }
  }
  return places;
}
