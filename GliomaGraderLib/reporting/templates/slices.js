// Painting one slice. A cut says where each pixel lies, as Volume.slice takes it.
function paintLayer(image, cut, layer, volumes) {
  const sum = new Float32Array(cut.pixels * cut.pixels);
  for (const [name, weight] of Object.entries(layer.weights)) {
    volumes[name].slice(cut).forEach((value, n) => (sum[n] += weight * value));
  }
  const [black, white] = layer.window;
  sum.forEach((value, n) => {
    image.data.fill((255 * (value - black)) / (white - black), 4 * n, 4 * n + 3);
    image.data[4 * n + 3] = 255;
  });
}

// Just outside the region, so that it hides none of it.
function paintOutline(image, cut, outline, width) {
  const share = outline.volume.slice(cut);
  const rows = width * cut.pixels;
  const rgb = outline.colour.map((part) => 255 * part);
  for (let n = rows; n < share.length - rows; n++) {
    const nearby = Math.max(share[n - width], share[n + width], share[n - rows], share[n + rows]);
    if (nearby > 0.5 && share[n] <= 0.5) image.data.set(rgb, 4 * n);
  }
}

// Its label stands in a corner, so many lines from the bottom, where it hides no tumour.
function paintMark(context, cut, mark, labelLine) {
  const colour = `rgb(${mark.colour.map((part) => 255 * part).join(" ")})`;
  const lines = mark.lines.map((line) => line.map((point) => pixelOf(cut, point)));
  context.strokeStyle = colour;
  context.lineWidth = 1.5;
  for (const line of lines) {
    context.beginPath();
    line.forEach(([x, y]) => context.lineTo(x, y));
    context.stroke();
  }
  write(context, mark.label, cut.pixels - 64, cut.pixels - 20 * labelLine, colour);
}

function write(context, text, x, y, colour = "#fff") {
  Object.assign(context, {
    font: "600 16px system-ui, sans-serif",
    textAlign: "center",
    textBaseline: "middle",
    lineJoin: "round",
    lineWidth: 3,
    strokeStyle: "#000",
    fillStyle: colour,
  });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

// A canvas counts from the corner of its first pixel, and a cut from that pixel's centre.
function pixelOf(cut, point) {
  const offset = plus(point, cut.origin, -1);
  return [cut.right, cut.down].map((step) => 0.5 + dot(offset, step) / dot(step, step));
}

function centreOf(mark) {
  const [line] = mark.lines;
  return line.reduce((sum, point) => plus(sum, point, 1 / line.length), [0, 0, 0]);
}
