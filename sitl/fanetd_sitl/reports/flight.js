const BLUE = "#1668c9", RED = "#d63b32", AMBER = "#d99a1f", INK = "#1c2430", GREY = "#5d6877";
const element = (id) => document.getElementById(id);
const frames = flight.frames.map(([time, positions, links, paths, delivered, bound]) => (
  { time, positions, links, paths, delivered, bound }
));
const [map, timeline, slider] = ["map", "timeline", "time"].map(element);

const places = frames.flatMap((frame) => frame.positions);
const [low, high] = [Math.min, Math.max].map((pick) => (
  [0, 1, 2].map((axis) => places.reduce((best, place) => pick(best, place[axis]), places[0][axis]))
));
const scale = Math.min((map.width - 120) / (high[0] - low[0] + 1), (map.height - 120) / (high[1] - low[1] + 1), 20);
const onMap = ([x, y]) => [
  map.width / 2 + (x - (low[0] + high[0]) / 2) * scale,
  map.height / 2 - (y - (low[1] + high[1]) / 2) * scale,
];

function stroke(pen, points, colour, width, dashes = []) {
  pen.beginPath();
  points.forEach((point) => pen.lineTo(...point));
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
  pen.setLineDash(dashes);
  pen.stroke();
}

function label(pen, text, x, y, colour, textAlign = "center") {
  Object.assign(pen, { fillStyle: colour, font: "22px system-ui", textAlign, textBaseline: "middle" });
  pen.fillText(text, x, y);
}

function areJoined(links, [source, sink]) {
  const reached = new Set([source]);
  for (const node of reached) {
    for (const [a, b] of links) if (a === node || b === node) reached.add(a).add(b);
  }
  return reached.has(sink);
}

function drawMap(frame) {
  const pen = map.getContext("2d"), at = frame.positions.map(onMap), chosen = +element("flow").value;
  pen.clearRect(0, 0, map.width, map.height);
  pen.fillStyle = "#b9ad9a77";
  for (const [near, far] of flight.buildings) {
    pen.fillRect(...onMap(near), (far[0] - near[0]) * scale, (near[1] - far[1]) * scale);
  }
  for (const [a, b, percent] of frame.links) {
    stroke(pen, [at[a], at[b]], `rgba(93, 104, 119, ${percent / 220})`, 2);
  }
  frame.paths.forEach((path, flow) => {
    if (chosen >= 0 && chosen !== flow) return;
    const ends = flight.flows[flow];
    if (path.length) stroke(pen, path.map((node) => at[node]), BLUE + "99", 7);
    else stroke(pen, ends.map((node) => at[node]), areJoined(frame.links, ends) ? RED : AMBER, 3, [10, 10]);
  });
  at.forEach(([x, y], node) => {
    const height = (frame.positions[node][2] - low[2]) / (high[2] - low[2] + 1);
    const radius = (at.length > 40 ? 6 : 16) * (1 + 0.6 * height);
    pen.beginPath();
    if (node < flight.drones) pen.arc(x, y, radius, 0, 2 * Math.PI);
    else pen.rect(x - radius, y - radius, 2 * radius, 2 * radius);
    Object.assign(pen, { fillStyle: INK, strokeStyle: "white", lineWidth: 2 });
    pen.setLineDash([]);
    pen.fill();
    pen.stroke();
    if (at.length <= 40) label(pen, node, x, y + 1, "white");
  });
  const metres = 10 ** Math.floor(Math.log10(400 / scale));
  stroke(pen, [[24, map.height - 24], [24 + metres * scale, map.height - 24]], GREY, 3);
  label(pen, `${metres} m`, 24, map.height - 46, GREY, "left");
}

const MARGIN = 80, duration = frames.at(-1).time || 1;
const onTimeline = (time, share) => [
  MARGIN + (time / duration) * (timeline.width - MARGIN - 40),
  16 + (1 - share) * (timeline.height - 60),
];

function drawTimeline(now) {
  const pen = timeline.getContext("2d"), known = frames.filter((frame) => frame.bound !== null);
  const curve = (key) => known.map((frame) => onTimeline(frame.time, frame[key]));
  pen.clearRect(0, 0, timeline.width, timeline.height);
  for (const [key, colour] of [["bound", RED], ["delivered", "#a9cbf2"]]) {
    pen.beginPath();
    [onTimeline(known[0]?.time ?? 0, 0), ...curve(key), onTimeline(duration, 0)].forEach((point) => pen.lineTo(...point));
    pen.fillStyle = colour;
    pen.fill();
  }
  stroke(pen, curve("bound"), INK, 2);
  const warmedUp = onTimeline(flight.scored_from_s, 0);
  pen.fillStyle = "#ffffffaa";
  pen.fillRect(MARGIN, 0, warmedUp[0] - MARGIN, warmedUp[1]);
  if (warmedUp[0] > MARGIN + 120) label(pen, "warm-up", MARGIN + 12, warmedUp[1] - 22, GREY, "left");
  for (const share of [0, 0.5, 1]) label(pen, `${share * 100}%`, MARGIN - 10, onTimeline(0, share)[1], GREY, "right");
  const magnitude = 10 ** Math.floor(Math.log10(duration / 2));
  for (let time = 0; time <= duration; time += duration / magnitude > 10 ? 2 * magnitude : magnitude) {
    label(pen, `${+time.toFixed(1)} s`, onTimeline(time, 0)[0], timeline.height - 20, GREY);
  }
  stroke(pen, [onTimeline(now, 0), onTimeline(now, 1.04)], BLUE, 3);
}

function show(index) {
  slider.value = index;
  const frame = frames[slider.value];
  element("clock").value = `${frame.time.toFixed(1)} s`;
  drawMap(frame);
  drawTimeline(frame.time);
}

let playing = true;
function setPlaying(wanted) {
  playing = wanted;
  element("play").textContent = playing ? "Pause" : "Play";
}

slider.max = frames.length - 1;
flight.flows.forEach(([from, to], flow) => element("flow").add(new Option(`${from} to ${to}`, flow)));
element("play").onclick = () => setPlaying(!playing);
element("flow").onchange = () => show(slider.value);
slider.oninput = () => { setPlaying(false); show(slider.value); };
timeline.onclick = (event) => {
  const x = (event.offsetX / timeline.clientWidth) * timeline.width;
  setPlaying(false);
  show(Math.round(((x - MARGIN) / (timeline.width - MARGIN - 40)) * slider.max));
};
setInterval(() => playing && show((+slider.value + 1) % frames.length), 100);
show(Math.max(0, frames.findIndex((frame) => frame.time >= flight.scored_from_s)));
