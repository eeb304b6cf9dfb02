"use strict";
// Draws the clips of report/replay.py: an orthographic view of outlines at stored poses.
const data = JSON.parse(document.getElementById("replay-data").textContent);
const [stage, slider, play, clips, views, clock, legend, toWitness] =
  ["stage", "slider", "play", "clip", "view", "time", "legend", "witness"]
    .map((name) => document.getElementById(`replay-${name}`));
const VIEWS = { front: [0, 0], side: [Math.PI / 2, 0], top: [0, Math.PI / 2] };
let clip, moving, still, swept, yaw, pitch, project, request = null;

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const points = (flat) => Array.from({ length: flat.length / 3 }, (_, i) => flat.slice(3 * i, 3 * i + 3));
const range = (values) => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);
const spread = (values) => { const [low, high] = range(values); return high - low; };
const set = (name, path) => stage.querySelector(`path.${name}`).setAttribute("d", path);

const pixel = (point) => project(point).map((value) => value.toFixed(1)).join(" ");
const segments = (ends) => ends.map((end, i) => (i % 2 ? "L" : "M") + pixel(end)).join("");
const line = (path) => path.map((point, i) => (i ? "L" : "M") + pixel(point)).join("");
const rings = (centres, r) => centres.map((centre) =>
  `M${pixel(centre)}m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`).join("");

function placed(part, frame, local = part.outline) {
  const [x, y, z, w, ...axis] = part.poses.slice(7 * frame, 7 * frame + 7);
  return local.map((point) => {
    const once = cross(axis, point), twice = cross(axis, once);
    return [x, y, z].map((origin, i) => origin + point[i] + 2 * (w * once[i] + twice[i]));
  });
}

const origin = (part, frame) => part.poses.slice(7 * frame, 7 * frame + 3);
const drawn = (part, frame) =>
  part.outline.length ? segments(placed(part, frame)) : rings([origin(part, frame)], 4);

// The screen's right and up in the scene, for a camera turned about the scene's up axis.
function basis(turn, tilt) {
  const [c, s, cp, sp] = [Math.cos(turn), Math.sin(turn), Math.cos(tilt), Math.sin(tilt)];
  const fromZUp = ([x, y, z]) => (data.up === "Z" ? [x, y, z] : [x, z, -y]);
  return [[c, s, 0], [-s * sp, c * sp, cp]].map(fromZUp);
}

// Faces the plane that shows most of the movement; from the side, askew so that depth shows.
function bestView() {
  const first = moving.flatMap((part) => placed(part, 0, [[0, 0, 0], ...part.outline]));
  const travel = clip.times.flatMap((_, frame) => (frame % 4 ? [] : moving
    .flatMap((part) => placed(part, frame, [[0, 0, 0], ...part.outline]))
    .map((point, i) => point.map((value, axis) => value - first[i][axis]))));
  const shown = (name) => basis(...VIEWS[name])
    .map((axis) => spread(travel.map((p) => dot(p, axis))) + 0.1 * spread(swept.map((p) => dot(p, axis))))
    .reduce((across, up) => across * up);
  const best = ["side", "top"].reduce((a, b) => (shown(b) > 1.3 * shown(a) ? b : a), "front");
  return best === "top" ? VIEWS.top : [VIEWS[best][0] + 0.3, 0.25];
}

// Fits the movement, and the still shapes as far as they lie near it.
function look(angles) {
  [yaw, pitch] = angles;
  const axes = basis(yaw, pitch), size = [stage.clientWidth || 800, stage.clientHeight || 400];
  const own = axes.map((axis) => range(swept.map((point) => dot(point, axis))));
  const reach = Math.max(...own.map(([low, high]) => high - low)) || 1;
  const bounds = own.map(([low, high], i) => {
    const [first, last] = range([low, high, ...still.map((point) => dot(point, axes[i]))]);
    return [Math.max(first, low - reach / 4), Math.min(last, high + reach / 4)];
  });
  const scale = Math.min(...bounds.map(([low, high], i) => (size[i] - 56) / Math.max(high - low, reach / 100)));
  project = (point) => bounds.map(([low, high], i) =>
    size[i] / 2 + (i ? -scale : scale) * (dot(point, axes[i]) - (low + high) / 2));
  stage.setAttribute("viewBox", `0 0 ${size[0]} ${size[1]}`);
  const required = points(clip.required);
  const trail = clip.observed.length && !clip.sampled
    ? points(clip.observed) : clip.times.map((_, frame) => origin(moving[0], frame));
  set("still", segments(still));
  set("ghost", moving.map((part) => drawn(part, 0)).join(""));
  set("trail", line(trail));
  set("required", clip.sampled ? rings(required, 7) : line(required));
  drawAxes(axes, size, scale);
  show(slider.valueAsNumber);
}

// The scene's axes in one corner, and a bar of a round length in the other.
function drawAxes([right, up], [width, height], scale) {
  const bar = 10 ** Math.floor(Math.log10(width / 4 / scale)), foot = height - 12;
  const labels = [[width - 12, foot - 6, bar < 1 ? `${+(bar * 1000).toPrecision(3)} mm` : `${bar} m`, "end"]];
  let path = `M${width - 12} ${foot - 4}v4h${-bar * scale}v-4`;
  ["X", "Y", "Z"].forEach((name, i) => {
    if (Math.hypot(right[i], up[i]) < 0.45) return;
    path += `M30 ${foot - 18}l${18 * right[i]} ${-18 * up[i]}`;
    labels.push([30 + 26 * right[i], foot - 14 - 26 * up[i], name, "middle"]);
  });
  set("axis", path);
  stage.querySelector(".axes").replaceChildren(...labels.map(([x, y, text, anchor]) => {
    const label = document.createElementNS(stage.namespaceURI, "text");
    Object.entries({ x, y, "text-anchor": anchor }).forEach((pair) => label.setAttribute(...pair));
    label.textContent = text;
    return label;
  }));
}

function show(frame) {
  slider.value = frame;
  clock.textContent = `${+clip.times[frame].toPrecision(5)} s`;
  slider.setAttribute("aria-valuetext", clock.textContent);
  set("lead", drawn(moving[0], frame));
  set("parts", moving.slice(1).map((part) => drawn(part, frame)).join(""));
  const witness = frame === clip.opening ? clip.witness : null;
  const note = stage.querySelector("text.witness");
  set("witness", witness ? line(witness.points) + rings(witness.points, 3) : "");
  note.textContent = witness ? witness.label : "";
  note.setAttribute("x", 14);
  note.setAttribute("y", 24);
}

function pause() {
  cancelAnimationFrame(request);
  request = null;
  play.textContent = "Play";
}

// In real time, except that a clip lasts at least a second and at most twenty.
function start() {
  const times = clip.times, last = times.length - 1, duration = times[last] - times[0];
  const speed = duration / Math.min(Math.max(duration, 1), 20) / 1000;
  const from = times[slider.valueAsNumber % last || 0], began = performance.now();
  const step = () => {
    const now = from + (performance.now() - began) * speed;
    show(times.findLastIndex((time) => time <= now));
    if (now < times[last]) request = requestAnimationFrame(step);
    else pause();
  };
  play.textContent = "Pause";
  step();
}

// The contract's floor, as a grid beneath the movement.
function floor(height) {
  const up = data.up === "Z" ? 2 : 1, flat = [0, 3 - up];
  const half = 0.7 * Math.max(...[0, 1, 2].map((axis) => spread(swept.map((point) => point[axis]))));
  const middle = flat.map((axis) => range(swept.map((point) => point[axis])).reduce((a, b) => (a + b) / 2));
  const at = (a, b) => Object.assign([], { [up]: height, 0: middle[0] + a * half, [flat[1]]: middle[1] + b * half });
  return [-1, -0.5, 0, 0.5, 1].flatMap((step) => [at(step, -1), at(step, 1), at(-1, step), at(1, step)]);
}

function describe() {
  const others = moving.length - 1 + clip.omitted;
  const entries = [
    ["s0", moving[0].prim],
    ["s1", others > 1 ? `${moving.length - 1} other parts${clip.omitted ? `, less ${clip.omitted} not drawn` : ""}` : moving[1]?.prim],
    ["s5", still.length && (clip.floor === null ? "still shapes" : "the contract's floor, and any still shapes")],
    [clip.sampled ? "ring" : "dashed", clip.required.length && "required"],
  ];
  legend.replaceChildren(...entries.filter(([, text]) => text).map(([className, textContent]) =>
    Object.assign(document.createElement("span"), { className, textContent })));
}

function open(index) {
  pause();
  clip = data.clips[index];
  moving = clip.parts.map((part) => ({ ...part, outline: points(data.own[part.prim] ?? []) }));
  const isWatched = (prim) => moving.some((part) => `${prim}/`.startsWith(`${part.prim}/`));
  still = Object.entries(data.still).flatMap(([prim, ends]) => (isWatched(prim) ? [] : points(ends)));
  const frames = [...clip.times.keys()].filter((frame) => frame % 4 === 0);
  swept = [...frames, clip.opening, clip.times.length - 1]
    .flatMap((frame) => moving.flatMap((part) => placed(part, frame, [[0, 0, 0], ...part.outline])))
    .concat(points(clip.required), clip.witness?.points ?? []);
  if (clip.floor !== null) still.push(...floor(clip.floor));
  slider.max = clip.times.length - 1;
  slider.value = clip.opening;
  toWitness.hidden = !clip.witness;
  stage.setAttribute("class", `${clip.tone}${clip.sampled ? " sampled" : ""}`);
  describe();
  look(VIEWS[views.value] ?? bestView());
}

clips.append(...data.clips.map((each, index) => new Option(each.name, index)));
clips.onchange = () => open(clips.value);
views.onchange = () => look(VIEWS[views.value] ?? bestView());
play.onclick = () => (request === null ? start() : pause());
slider.oninput = () => { pause(); show(slider.valueAsNumber); };
toWitness.onclick = () => { pause(); show(clip.opening); };
stage.onpointerdown = (event) => stage.setPointerCapture(event.pointerId);
stage.onpointermove = (event) => {
  if (!stage.hasPointerCapture(event.pointerId)) return;
  look([yaw - event.movementX / 120, Math.max(-Math.PI / 2, Math.min(Math.PI / 2, pitch + event.movementY / 120))]);
};
addEventListener("resize", () => look([yaw, pitch]));
open(0);
