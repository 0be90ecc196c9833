// Gathers changes into one drawing, since fifty routers answer at fifty different moments.

const LEAST_GAP_MS = 100;
let draw = () => {};
let isDue = false;
let drawnAt = 0;

export function drawWith(fn) {
  draw = fn;
  redraw();
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  setTimeout(() => requestAnimationFrame(() => {
    isDue = false;
    draw();
    drawnAt = performance.now();
  }), drawnAt + LEAST_GAP_MS - performance.now());
}
