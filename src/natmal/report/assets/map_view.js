// Which part of a map is in view, and the gestures and keys that change that. Places are in the unit square.

const MAP_MARGIN = { x: 40, y: 24 };
const MOST_ZOOM = 200;
const MOST_FITTED_ZOOM = 3;
const ZOOM_STEP = 1.6;
const ARROW_STEP = 40;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

class MapView {
  constructor(canvas, redraw) {
    this.canvas = canvas;
    this.redraw = redraw;
    this.x = 0.5;
    this.y = 0.5;
    this.zoom = 1;
  }

  // The size of the whole map, in pixels.
  get span() {
    const width = Math.max(this.canvas.clientWidth - 2 * MAP_MARGIN.x, 1);
    const height = Math.max(this.canvas.clientHeight - 2 * MAP_MARGIN.y, 1);
    return { x: width * this.zoom, y: height * this.zoom };
  }

  get middle() {
    return { x: this.canvas.clientWidth / 2, y: this.canvas.clientHeight / 2 };
  }

  toPixels(places) {
    const { span, middle } = this;
    return places.map(([x, y]) => ({ x: (x - this.x) * span.x + middle.x, y: (y - this.y) * span.y + middle.y }));
  }

  moveTo(x, y) {
    this.x = clamp(x, 0, 1);
    this.y = clamp(y, 0, 1);
    this.redraw();
  }

  moveBy(right, down) {
    this.moveTo(this.x - right / this.span.x, this.y - down / this.span.y);
  }

  // What is at the given pixel stays there.
  zoomBy(factor, pixel = this.middle) {
    const { span, middle } = this;
    const zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    if (zoom === 1) return this.showAll();
    const shift = 1 - this.zoom / zoom;
    this.zoom = zoom;
    this.moveTo(this.x + (shift * (pixel.x - middle.x)) / span.x, this.y + (shift * (pixel.y - middle.y)) / span.y);
  }

  showAll() {
    this.zoom = 1;
    this.moveTo(0.5, 0.5);
  }

  // Brings the places into view, with room around them for their labels.
  fit(places) {
    const [across, down] = [0, 1].map((axis) => {
      const values = places.map((place) => place[axis]);
      return { low: Math.min(...values), high: Math.max(...values) };
    });
    const extent = Math.max(across.high - across.low, down.high - down.low);
    this.zoom = clamp(0.6 / extent, 1, MOST_FITTED_ZOOM);
    const edge = 0.5 / this.zoom; // the map fills the view
    const centre = ({ low, high }) => clamp((low + high) / 2, edge, 1 - edge);
    this.moveTo(centre(across), centre(down));
  }
}

// Scrolling belongs to the page, unless the reader has plainly turned to the map.
function listenForGestures(view, pick) {
  const { canvas } = view;
  const pointers = new Map();
  let draggedPixels = 0;
  const pixelOf = (event) => ({ x: event.offsetX, y: event.offsetY });

  function fingerGap() {
    const [first, second] = pointers.values();
    return second ? Math.hypot(first.x - second.x, first.y - second.y) : 0;
  }

  withAttributes(canvas, {
    wheel(event) {
      if (!event.ctrlKey && !event.metaKey) return; // a trackpad's pinch sets ctrlKey too
      event.preventDefault();
      view.zoomBy(Math.exp(-clamp(event.deltaY, -50, 50) / 120), pixelOf(event));
    },
    touchmove(event) {
      if (event.touches.length > 1 && event.cancelable) event.preventDefault();
    },
    pointerdown(event) {
      pointers.set(event.pointerId, pixelOf(event));
      canvas.setPointerCapture(event.pointerId);
      draggedPixels = 0;
    },
    pointermove(event) {
      const before = pointers.get(event.pointerId);
      if (!before) return;
      const gapBefore = fingerGap();
      const now = pixelOf(event);
      pointers.set(event.pointerId, now);
      draggedPixels += Math.hypot(now.x - before.x, now.y - before.y);
      if (event.pointerType === "touch" && pointers.size === 1) return;
      view.moveBy((now.x - before.x) / pointers.size, (now.y - before.y) / pointers.size);
      if (gapBefore) view.zoomBy(fingerGap() / gapBefore, now);
    },
    lostpointercapture: (event) => pointers.delete(event.pointerId),
    click: singleClick((event) => {
      if (draggedPixels < 6) pick(pixelOf(event), 14);
    }),
    keydown(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in ARROWS) view.moveBy(...ARROWS[event.key].map((step) => step * ARROW_STEP));
      else if (event.key === "+" || event.key === "=") view.zoomBy(ZOOM_STEP);
      else if (event.key === "-") view.zoomBy(1 / ZOOM_STEP);
      else if (event.key === "0") view.showAll();
      else if (event.key === "Enter") pick(view.middle, Infinity);
      else return;
      event.preventDefault();
    },
  });
}
