"use strict";
// The replay's controls, its camera, and the markers over the picture. Clips come from report/replay.py.
const [figure, stage, overlay, slider, play, clipChoice, viewChoice, clock, colliderChoice, faultButtons, faultWords, legend] =
  ["figure", "stage", "overlay", "slider", "play", "clip", "view", "time", "colliders", "faults", "words", "legend"]
    .map((name) => document.getElementById(`replay-${name}`));
const VIEWS = { front: [0, 0], side: [90, 0], top: [0, 90] };
const TINTS = { subject: [0.85, 0.07, 0.04, 0.8], other: [0.95, 0.5, 0.02, 0.8], watched: [0.03, 0.2, 0.75, 0.5] };
let scene, renderer, clips, clip, take, fault, moment, camera, markers, request = null;

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const range = (values) => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);
const middle = (points) => [0, 1, 2].map((i) => range(points.map((point) => point[i])).reduce((a, b) => (a + b) / 2));
const extent = (points) => Math.max(0, ...[0, 1, 2].map((i) => range(points.map((point) => point[i])).reduce((a, b) => b - a)));
const nearest = (time) => take.times.reduce((best, each, i) => (Math.abs(each - time) < Math.abs(take.times[best] - time) ? i : best), 0);
const surfacesOf = (path) => (Object.hasOwn(scene.surfaces, path) ? scene.surfaces[path] : []);
const partsWhere = (test) => take.parts.filter((number) => test(scene.parts[number]));
const assetAt = (at) => samplesAt(scene, take, partsWhere((part) => !scene.floors.includes(part.path) && (!part.collider || scene.onlyColliders)), at);

// The picture's right and up, and the way to the camera, as in scene/pictures/camera.py.
function axesOf([turn, tilt]) {
  const [c, s, cp, sp] = [turn, tilt].flatMap((deg) => [Math.cos(deg * Math.PI / 180), Math.sin(deg * Math.PI / 180)]);
  return [[c, s, 0], [-s * sp, c * sp, cp], [s * cp, -c * cp, sp]].map(([x, y, z]) => (scene.up === 2 ? [x, y, z] : [x, z, -y]));
}

// Frames the whole movement, or follows an asset that would be lost in it.
function frame() {
  const angles = VIEWS[viewChoice.value] ?? scene.angles, axes = axesOf(angles), last = take.times.length - 1;
  const here = assetAt(moment), moments = new Set([0, 1, 2, 3, 4, 5, 6, 7, 8].map((i) => Math.round(last * i / 8)));
  const swept = [...moments].flatMap(assetAt).concat(here, clip.required);
  const follows = here.length > 0 && extent(swept) > 8 * extent(here), shown = follows ? here : swept;
  const spans = axes.map((axis) => range((shown.length ? shown : [[0, 0, 0]]).map((point) => dot(point, axis))));
  const centre = [0, 1, 2].map((i) => axes.reduce((sum, axis, k) => sum + axis[i] * (spans[k][0] + spans[k][1]) / 2, 0));
  const pxPerM = Math.min(...[stage.clientWidth, stage.clientHeight].map((px, i) => px / (spans[i][1] - spans[i][0] || 1e-3)));
  const depth = 4 * extent(samplesAt(scene, take, take.parts, moment).concat(swept)) || 1;
  camera = { angles, axes, centre, depth, pxPerM: pxPerM / (follows ? 2.5 : 1.2), followed: follows && middle(here) };
  show(moment);
}

function show(at) {
  slider.value = moment = at;
  const seconds = `${+take.times[at].toPrecision(4)} s`;
  clock.textContent = take.frames ? `frame ${take.frames[at]}, ${seconds}` : seconds;
  slider.setAttribute("aria-valuetext", clock.textContent);
  const asset = camera.followed ? assetAt(at) : [];
  if (asset.length) {
    const now = middle(asset);
    camera.centre = camera.centre.map((value, i) => value + now[i] - camera.followed[i]);
    camera.followed = now;
  }
  markers = clip.faults.map((each) => ({ fault: each, place: each.place ?? middleOf(each.subject) })).filter(({ place }) => place);
  renderer.pose(take, at, camera.centre);
  draw();
}

function middleOf(subject) {
  const paths = new Set(surfacesOf(subject));
  const points = samplesAt(scene, take, partsWhere((part) => paths.has(part.path)), moment);
  return points.length ? middle(points) : null;
}

function tints() {
  const roles = fault ? { other: fault.other, subject: fault.subject } : { watched: clip.watched };
  const drawn = new Set(partsWhere((part) => !part.collider && part.path.startsWith("/")).map((number) => scene.parts[number].path));
  return Object.entries(roles).map(([role, path]) => ({ role, path, paths: surfacesOf(path) }))
    .filter(({ paths }) => paths.length && paths.length < drawn.size)
    .sort((a, b) => b.paths.length - a.paths.length);
}

function draw() {
  for (const canvas of [stage, overlay]) {
    const [width, height] = [stage.clientWidth, stage.clientHeight].map((px) => Math.round(px * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  }
  renderer.draw(camera, new Map(tints().flatMap(({ role, paths }) => paths.map((path) => [path, scene.floors.includes(path) ? TINTS[role].with(3, 0.3) : TINTS[role]]))), colliderChoice.checked);
  const pen = overlay.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  drawPaths(pen);
  for (const marker of markers.toSorted((a, b) => (a.fault === fault) - (b.fault === fault))) drawMarker(pen, marker);
  drawAxes(pen);
}

function pixel(point) {
  const [across, up] = camera.axes.map((axis) => camera.pxPerM * (dot(point, axis) - dot(camera.centre, axis)));
  return [stage.clientWidth / 2 + across, stage.clientHeight / 2 - up];
}

function stroke(pen, colour, width, trace) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.beginPath();
  trace();
  pen.stroke();
}

function drawPaths(pen) {
  const line = (points) => () => points.forEach((point) => pen.lineTo(...pixel(point)));
  if (clip.sampled) {
    for (const point of clip.required) stroke(pen, "#17733b", 2, () => pen.arc(...pixel(point), 5, 0, 7));
    return;
  }
  stroke(pen, "#2563c9", 1.5, line(clip.observed));
  pen.setLineDash([6, 4]);
  stroke(pen, "#17733b", 2, line(clip.required));
  pen.setLineDash([]);
}

// A ring, with the fault's number beside it. It is faint while its fault is not happening.
function drawMarker(pen, { fault: each, place }) {
  const [x, y] = pixel(place), [from, to] = each.interval ?? [each.time, each.time], now = take.times[moment];
  pen.globalAlpha = each.time === null || nearest(each.time) === moment || (from <= now && now <= to) ? 1 : 0.35;
  for (const [colour, width] of [["#fff", 5], ["#1a2230", 2]]) stroke(pen, colour, width, () => pen.arc(x, y, each === fault ? 9 : 5, 0, 7));
  pen.fillStyle = each === fault ? "#b9271c" : "#5b6575";
  stroke(pen, "#fff", 3, () => pen.arc(x + 16, y - 16, 9, 0, 7));
  pen.fill();
  pen.fillStyle = "#fff";
  pen.fillText(each.number + 1, x + 16, y - 15.5);
  pen.globalAlpha = 1;
}

// The scene's axes in one corner, and a bar of a round length in the other.
function drawAxes(pen) {
  const [right, up] = camera.axes, foot = stage.clientHeight - 14, end = stage.clientWidth - 14;
  ["#c0392b", "#2e8b45", "#2563c9"].forEach((colour, i) => {
    if (Math.hypot(right[i], up[i]) < 0.3) return;
    stroke(pen, pen.fillStyle = colour, 2, () => [0, 16].forEach((px) => pen.lineTo(32 + px * right[i], foot - 18 - px * up[i])));
    pen.fillText("XYZ"[i], 32 + 24 * right[i], foot - 18 - 24 * up[i]);
  });
  const bar = 10 ** Math.floor(Math.log10(stage.clientWidth / 3 / camera.pxPerM)), start = end - bar * camera.pxPerM;
  stroke(pen, pen.fillStyle = "#5b6575", 1, () => [[start, foot - 4], [start, foot], [end, foot], [end, foot - 4]].forEach((at) => pen.lineTo(...at)));
  pen.textAlign = "right";
  const [length, unit] = !scene.hasUnits ? [bar, "units"] : bar < 1 ? [bar * 1000, "mm"] : [bar, "m"];
  pen.fillText(`${+length.toPrecision(3)} ${unit}`, end - 2, foot - 12);
}

function pan(acrossPx, downPx) {
  const [right, up] = camera.axes;
  camera.centre = camera.centre.map((value, i) => value + (downPx * up[i] - acrossPx * right[i]) / camera.pxPerM);
}

function orbit(acrossPx, downPx) {
  const [turn, tilt] = camera.angles;
  camera.angles = [turn - acrossPx / 2, Math.max(-90, Math.min(90, tilt + downPx / 2))];
  camera.axes = axesOf(camera.angles);
}

// About a pixel, or else the chosen fault.
function zoom(factor, about) {
  const marker = markers.find((each) => each.fault === fault), centre = [stage.clientWidth / 2, stage.clientHeight / 2];
  const [x, y] = (about ?? (marker ? pixel(marker.place) : centre)).map((px, i) => px - centre[i]);
  camera.pxPerM *= factor;
  pan(x * (1 - factor), y * (1 - factor));
  draw();
}

function pause() {
  cancelAnimationFrame(request);
  request = null;
  play.textContent = "Play";
}

// In real time, except that a clip lasts at least a second and at most twenty.
function start() {
  const times = take.times, last = times.length - 1, duration = times[last] - times[0];
  const speed = duration / Math.min(Math.max(duration, 1), 20) / 1000;
  const from = times[moment % last], began = performance.now();
  const step = () => {
    const now = from + (performance.now() - began) * speed;
    show(times.findLastIndex((time) => time <= now));
    if (now < times[last]) request = requestAnimationFrame(step);
    else pause();
  };
  play.textContent = "Pause";
  step();
}

const element = (tag, fields) => Object.assign(document.createElement(tag), fields);

function choose(chosen) {
  pause();
  fault = chosen;
  moment = nearest(fault?.time ?? clip.opening ?? 0);
  faultWords.textContent = fault?.words ?? "";
  faultButtons.querySelectorAll("button").forEach((button, i) => button.setAttribute("aria-pressed", clip.faults[i] === fault));
  const entries = tints().map(({ role, path }) => [`swatch ${role}`, path]);
  if (clip.observed.length && !clip.sampled) entries.push(["s0", "its path"]);
  if (clip.required.length) entries.push([clip.sampled ? "ring wanted" : "dashed wanted", "required"]);
  legend.replaceChildren(...entries.map(([className, textContent]) => element("span", { className, textContent })));
}

function openClip(index, number) {
  clip = clips[clipChoice.value = index];
  take = scene.takes.find(({ run }) => run === clip.run);
  slider.max = take.times.length - 1;
  slider.parentElement.hidden = take.times.length < 2;
  faultButtons.replaceChildren(...clip.faults.map((each) => element("button", {
    type: "button", textContent: clip.faults.length > 1 ? each.number + 1 : "Go to the fault", title: each.words,
    onclick: () => { choose(each); show(moment); },
  })));
  choose(clip.faults.find((each) => each.number === number) ?? clip.faults[0]);
  frame();
}

function listen() {
  const touches = new Map(), apart = () => Math.hypot(...[...touches.values()].reduce((a, b) => [a[0] - b[0], a[1] - b[1]]));
  clipChoice.onchange = () => openClip(clipChoice.value);
  viewChoice.onchange = frame;
  colliderChoice.onchange = draw;
  play.onclick = () => (request === null ? start() : pause());
  slider.oninput = () => { pause(); show(slider.valueAsNumber); };
  for (const button of figure.querySelectorAll("[data-zoom]")) button.onclick = () => zoom(+button.dataset.zoom);
  overlay.onpointerdown = (event) => { overlay.setPointerCapture(event.pointerId); touches.set(event.pointerId, [event.offsetX, event.offsetY]); };
  overlay.onlostpointercapture = (event) => touches.delete(event.pointerId);
  overlay.oncontextmenu = (event) => event.preventDefault();
  overlay.onpointermove = (event) => {
    if (!touches.has(event.pointerId)) return;
    const [x, y] = touches.get(event.pointerId), before = apart(), isPinch = touches.size > 1;
    touches.set(event.pointerId, [event.offsetX, event.offsetY]);
    (isPinch || event.shiftKey || event.buttons > 1 ? pan : orbit)((event.offsetX - x) / touches.size, (event.offsetY - y) / touches.size);
    zoom(isPinch ? apart() / before || 1 : 1, [x, y]);
  };
  // Until the picture is clicked, the wheel scrolls the page.
  overlay.addEventListener("wheel", (event) => {
    if (document.activeElement !== overlay && !event.ctrlKey) return;
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 400), [event.offsetX, event.offsetY]);
  }, { passive: false });
  overlay.onkeydown = (event) => {
    const step = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] }[event.key];
    if (!step) return;
    event.preventDefault();
    orbit(...step);
    draw();
  };
  let width = stage.clientWidth;
  addEventListener("resize", () => { if (width !== (width = stage.clientWidth)) frame(); });
  for (const link of document.querySelectorAll("a.to-replay")) {
    const number = +link.dataset.fault;
    const index = clips.findIndex((each) => each.check === link.dataset.check && each.faults.some((one) => one.number === number));
    Object.assign(link, { hidden: index < 0, onclick: () => openClip(index, number) });
  }
}

async function main() {
  const gl = stage.getContext("webgl2", { preserveDrawingBuffer: true });
  if (!gl) {
    document.getElementById("replay-stills").append(...[...document.querySelectorAll("img.view")].map((each) => each.cloneNode()));
    return;
  }
  const data = JSON.parse(document.getElementById("replay-data").textContent);
  scene = await unpackScene(data.scene);
  scene.onlyColliders = colliderChoice.checked = scene.parts.every((part) => part.collider || !part.path.startsWith("/"));
  colliderChoice.parentElement.hidden = !scene.parts.some((part) => part.collider);
  const images = scene.textures.map(({ src }) => element("img", { src }));
  await Promise.all(images.map((image) => image.decode()));
  renderer = new Renderer(gl, scene, images);
  clips = data.clips.filter((each) => scene.takes.some(({ run }) => run === each.run));
  clipChoice.append(...clips.map((each, index) => new Option(each.name, index)));
  clipChoice.hidden = clips.length < 2;
  document.getElementById("replay-absent").hidden = true;
  figure.hidden = false;
  openClip(0);
  listen();
}

main();
