"use strict";
// Reads what scene/pictures/replay_file.py packs. A matrix is twelve numbers: three axes, then the origin.

async function unpackScene(base64) {
  const zipped = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(stream).arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  const bytes = new Uint8Array(buffer, 4 + length);
  const header = new TextDecoder().decode(new Uint8Array(buffer, 4, length));
  const scene = JSON.parse(header, (_, value) => (value?.strides ? unpackArray(value, bytes) : value));
  for (const take of scene.takes) {
    let first = 0;
    take.basesOf = new Map(take.parts.map((number) =>
      [number, take.bases.subarray(first, (first += 12 * scene.parts[number].copies))]));
  }
  return scene;
}

function unpackArray({ offset, count, steps, strides }, bytes) {
  const numbers = new Int32Array(count);
  for (let i = 0, at = offset; i < count; i++, at++) {
    const folded = bytes[at] | (bytes[at + count] << 8) | (bytes[at + 2 * count] << 16) | (bytes[at + 3 * count] << 24);
    numbers[i] = (folded >>> 1) ^ -(folded & 1);
  }
  for (const stride of strides) {
    for (let i = stride; i < count; i++) numbers[i] += numbers[i - stride];
  }
  return new Float64Array(numbers).map((number, i) => number * steps[i % steps.length]);
}

// The rows of one moment, from an array that has them for every moment of a take.
function atMoment(take, values, moment) {
  const size = values.length / take.times.length;
  return values.subarray(size * moment, size * (moment + 1));
}

// A direction, or with `weight` 1 a point, through the matrix that starts at `at`.
function through(m, at, x, y, z, weight) {
  return [0, 1, 2].map((i) => x * m[at + i] + y * m[at + 3 + i] + z * m[at + 6 + i] + weight * m[at + 9 + i]);
}

// The world matrix of each copy of a part. One that is not shown is all zeros.
function matricesAt(take, number, moment) {
  if (take.tracks[number]) return atMoment(take, take.tracks[number], moment);
  const bases = take.basesOf.get(number), mover = take.movers[number];
  if (mover === undefined) return bases;
  const carriers = atMoment(take, take.carriers, moment), placed = new Float64Array(bases.length);
  for (let at = 0; at < bases.length; at += 3) {
    const isOrigin = at % 12 === 9 && bases.subarray(at - 9, at).some(Boolean);
    placed.set(through(carriers, 12 * mover, bases[at], bases[at + 1], bases[at + 2], isOrigin ? 1 : 0), at);
  }
  return placed;
}

function pointsAt(scene, take, number, moment) {
  return take.points[number] ? atMoment(take, take.points[number], moment) : scene.parts[number].points;
}

// Some world points of some parts: enough to frame them.
function samplesAt(scene, take, numbers, moment) {
  const samples = [], each = Math.max(8, Math.floor(3000 / numbers.length));
  for (const number of numbers) {
    const matrices = matricesAt(take, number, moment), points = pointsAt(scene, take, number, moment);
    const copyStride = Math.ceil(matrices.length / 12 / each * 4);
    const stride = Math.ceil(points.length / 3 / Math.max(4, each * copyStride * 12 / matrices.length));
    for (let at = 0; at < matrices.length; at += 12 * copyStride) {
      if (!matrices.subarray(at, at + 9).some(Boolean)) continue;
      for (let i = 0; i < points.length; i += 3 * stride) samples.push(through(matrices, at, points[i], points[i + 1], points[i + 2], 1));
    }
  }
  return samples;
}
