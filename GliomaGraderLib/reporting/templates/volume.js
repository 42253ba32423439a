// An image on its own grid, which can be sampled anywhere in the frame.
class Volume {
  static async decode(stored) {
    const picture = new Image();
    picture.src = `data:image/jpeg;base64,${stored.jpeg}`;
    await new Promise((loaded, failed) => Object.assign(picture, { onload: loaded, onerror: failed }));
    const canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [picture.width, picture.height];
    const context = canvas.getContext("2d");
    context.drawImage(picture, 0, 0);
    return new Volume(stored, context.getImageData(0, 0, picture.width, picture.height));
  }

  // The voxels get a border of zeros, so that sampling needs no special case at the edges.
  constructor(stored, mosaic) {
    const [nx, ny, nz] = (this.size = stored.size);
    const [tileWidth, tileHeight] = stored.tile;
    const across = mosaic.width / tileWidth;
    this.window = stored.window;
    this.toVoxel = stored.toVoxel;
    this.grey = new Uint8Array((nx + 2) * (ny + 2) * (nz + 2));
    for (let z = 0; z < nz; z++) {
      for (let y = 0; y < ny; y++) {
        const from = (Math.floor(z / across) * tileHeight + y) * mosaic.width + (z % across) * tileWidth;
        const to = ((z + 1) * (ny + 2) + y + 1) * (nx + 2) + 1;
        for (let x = 0; x < nx; x++) this.grey[to + x] = mosaic.data[4 * (from + x)];
      }
    }
  }

  // The values at origin + column × right + row × down, interpolated linearly.
  slice({ origin, right, down, pixels }) {
    const [start, perColumn, perRow] = [[...origin, 1], right, down].map((vector) =>
      this.toVoxel.map((row) => dot(vector, row)),
    );
    const [nx, ny, nz] = this.size;
    const [dy, dz] = [nx + 2, (nx + 2) * (ny + 2)];
    const [black, white] = this.window;
    const { grey } = this;
    const along = (at, share) => grey[at] + share * (grey[at + 1] - grey[at]);
    const values = new Float32Array(pixels * pixels).fill(black);
    for (let row = 0; row < pixels; row++) {
      for (let column = 0; column < pixels; column++) {
        const x = 1 + start[0] + column * perColumn[0] + row * perRow[0];
        const y = 1 + start[1] + column * perColumn[1] + row * perRow[1];
        const z = 1 + start[2] + column * perColumn[2] + row * perRow[2];
        if (x < 0 || y < 0 || z < 0 || x >= nx + 1 || y >= ny + 1 || z >= nz + 1) continue;
        const at = (x | 0) + (y | 0) * dy + (z | 0) * dz;
        const [u, v, w] = [x % 1, y % 1, z % 1];
        const lower = (1 - v) * along(at, u) + v * along(at + dy, u);
        const upper = (1 - v) * along(at + dz, u) + v * along(at + dy + dz, u);
        values[row * pixels + column] = black + (((1 - w) * lower + w * upper) / 255) * (white - black);
      }
    }
    return values;
  }
}

function dot(a, b) {
  return a.reduce((sum, value, n) => sum + value * b[n], 0);
}

function plus(point, direction, distance) {
  return point.map((value, n) => value + distance * direction[n]);
}
