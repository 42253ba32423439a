// The viewer's state, and its controls by mouse, keyboard and touch.
const data = JSON.parse(document.getElementById("viewer-data").textContent);
const viewer = document.getElementById("viewer");
const canvas = viewer.querySelector("canvas");
const context = canvas.getContext("2d");
const control = (id) => document.getElementById(id);
const all = (selector) => [...viewer.querySelectorAll(selector)];

const ZOOM_STEP = 1.4;
const MOST_ZOOM = 8;
const DRAG_PER_SLICE = 6; // in screen pixels
const WHEEL_PER_SLICE = 40;
const MARKED_ON = { enhancing: "t1c", whole: "flair", solid: "adc" };
const extents = data.size.map((count, n) => (count - 1) * data.steps[n]);
const middle = extents.map((length) => length / 2);
const layerNames = all("[data-layer]").map((button) => button.dataset.layer);

const volumes = {};
for (const [name, stored] of Object.entries(data.volumes)) volumes[name] = await Volume.decode(stored);
for (const outline of data.outlines) outline.volume = await Volume.decode(outline.volume);

// The slices pass through `point`, and a zoomed view is centred on `centre`.
const view = { layer: data.opensOn, plane: "axial", zoom: 1, point: data.key, centre: data.key };

function normalAxis() {
  const { rightward, downward } = data.planes[view.plane];
  return [0, 1, 2].find((n) => !rightward[n] && !downward[n]);
}

function currentCut() {
  const { rightward, downward } = data.planes[view.plane];
  const pixels = canvas.width;
  const pixelMm = Math.max(...extents) / view.zoom / pixels;
  const [right, down] = [rightward, downward].map((direction) => direction.map((d) => d * pixelMm));
  const centre = (view.zoom > 1 ? view.centre : middle).with(normalAxis(), view.point[normalAxis()]);
  return { origin: plus(plus(centre, right, -pixels / 2), down, -pixels / 2), right, down, pixels };
}

function sliceNumber() {
  return Math.round(view.point[normalAxis()] / data.steps[normalAxis()]);
}

function paint() {
  const cut = currentCut();
  const axis = normalAxis();
  const image = context.createImageData(cut.pixels, cut.pixels);
  paintLayer(image, cut, data.layers[view.layer], volumes);
  for (const box of all("[data-outline]")) {
    box.disabled = !control("outlines").checked;
    const number = +box.dataset.outline;
    // The first is the outermost, and shows beside those that run along it.
    if (box.checked && !box.disabled) paintOutline(image, cut, data.outlines[number], number ? 1 : 2);
  }
  context.putImageData(image, 0, 0);
  if (control("marks").checked && view.plane === "axial") {
    data.marks
      .filter((mark) => Math.abs(centreOf(mark)[axis] - view.point[axis]) <= data.steps[axis] / 2)
      .forEach((mark, n) => paintMark(context, cut, mark, n + 1));
  }
  const [left, right] = data.planes[view.plane].letters;
  write(context, left, 16, 18);
  write(context, right, cut.pixels - 16, 18);
}

function show(changes = {}) {
  Object.assign(view, changes);
  paint();
  const count = data.size[normalAxis()];
  Object.assign(control("slice"), { max: count - 1, value: sliceNumber() });
  control("position").textContent =
    `${data.layers[view.layer].title}, ${view.plane}, slice ${sliceNumber() + 1} of ${count}, ` +
    `zoom ${view.zoom.toFixed(1)}. Compressed, and not for diagnosis.`;
  for (const name of ["layer", "plane"]) {
    for (const button of all(`[data-${name}]`)) button.ariaPressed = button.dataset[name] === view[name];
  }
}

function clamped(value, lowest, highest) {
  return Math.min(Math.max(value, lowest), highest);
}

function goToSlice(number) {
  const axis = normalAxis();
  const position = clamped(number, 0, data.size[axis] - 1) * data.steps[axis];
  show({ point: view.point.with(axis, position), centre: view.centre.with(axis, position) });
}

function goTo(point, layer) {
  show({ point, centre: point, plane: "axial", layer: layer in data.layers ? layer : view.layer });
}

function zoomBy(factor) {
  show({ zoom: clamped(view.zoom * factor, 1, MOST_ZOOM) });
}

function nextLayer(step) {
  show({ layer: layerNames.at((layerNames.indexOf(view.layer) + step) % layerNames.length) });
}

// A point of the frame, moved by so many pixels of the screen.
function shifted(point, x, y) {
  const { right, down, pixels } = currentCut();
  const scale = pixels / canvas.clientWidth;
  return plus(plus(point, right, x * scale), down, y * scale);
}

viewer.addEventListener("click", ({ target: { dataset, id } }) => {
  if (dataset.layer) show({ layer: dataset.layer });
  if (dataset.plane) show({ plane: dataset.plane });
  if (dataset.zoom) zoomBy(ZOOM_STEP ** dataset.zoom);
  if (dataset.mark) goTo(centreOf(data.marks[dataset.mark]), MARKED_ON[data.marks[dataset.mark].region]);
  if (id === "key") goTo(data.key, data.opensOn);
});
viewer.addEventListener("input", ({ target }) => (target.id === "slice" ? goToSlice(+target.value) : show()));

const KEYS = {
  arrowup: () => goToSlice(sliceNumber() + 1),
  arrowdown: () => goToSlice(sliceNumber() - 1),
  arrowright: () => nextLayer(1),
  arrowleft: () => nextLayer(-1),
  a: () => show({ plane: "axial" }),
  c: () => show({ plane: "coronal" }),
  s: () => show({ plane: "sagittal" }),
  "+": () => zoomBy(ZOOM_STEP),
  "=": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
  o: () => control("outlines").click(),
  m: () => control("marks").click(),
};
viewer.addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.id === "slice") return;
  event.preventDefault();
  action();
});

// A trackpad sends many small movements, and its pinch arrives as the wheel with Ctrl.
let wheeled = 0;
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (event.ctrlKey) return zoomBy(ZOOM_STEP ** (-clamped(event.deltaY, -50, 50) / 50));
  wheeled += event.deltaY;
  if (Math.abs(wheeled) < WHEEL_PER_SLICE) return;
  goToSlice(sliceNumber() - Math.sign(wheeled));
  wheeled = 0;
});

const pointers = new Map();
let gesture;
canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  canvas.focus({ preventScroll: true });
  pointers.set(event.pointerId, event);
  gesture = { from: event, slice: sliceNumber(), moved: pointers.size > 1, pinched: pointers.size > 1 };
});
canvas.addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const other = [...pointers.values()].find((each) => each !== last);
  pointers.set(event.pointerId, event);
  gesture.moved ||= apart(event, gesture.from) >= DRAG_PER_SLICE;
  if (other) {
    zoomBy(apart(event, other) / (apart(last, other) || 1));
  } else if (view.zoom > 1) {
    show({ centre: shifted(view.centre, last.clientX - event.clientX, last.clientY - event.clientY) });
  } else if (!gesture.pinched) {
    goToSlice(gesture.slice + Math.trunc((gesture.from.clientY - event.clientY) / DRAG_PER_SLICE));
  }
});
canvas.addEventListener("pointerup", (event) => {
  if (!pointers.delete(event.pointerId) || gesture.moved) return;
  const point = shifted(currentCut().origin, event.offsetX, event.offsetY);
  show({ point, centre: view.zoom > 1 ? view.centre : point });
});
canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

viewer.hidden = false;
show();
