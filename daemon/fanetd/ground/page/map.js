// The swarm from above. Nodes' own words only ever become text nodes.

const METRES_PER_DEGREE = 111195;
const MARGIN_PX = 48;
const LEAST_SPAN_M = 150;
const ENDING_S = 10;
const CROWD = 30;

function shape(parent, tag, attributes, text) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  if (text) made.textContent = text;
  return parent.appendChild(made);
}

export function condition(node) {
  return node.stale ? "stale" : node.cut_off_in_s === null ? "" : "at-risk";
}

// A dense swarm has many spare links. Those that routes from the ground use stand out, as do
// those of a node that is chosen or at risk.
function importance(nodes, chosen) {
  const used = new Set(nodes.map((node) => `${node.route?.slice(-2).sort()}`));
  const watched = nodes.filter((node) => node.address === chosen || condition(node) === "at-risk");
  return ({ ends }) =>
    used.has(`${[...ends].sort()}`) || watched.some((node) => ends.includes(node.address));
}

export class SwarmMap {
  #svg;
  #origin;
  #box;
  #isCrowded;

  constructor(svg) {
    this.#svg = svg;
  }

  draw(swarm, chosen) {
    const placed = swarm.nodes.filter((node) => node.position);
    const { width, height } = this.#svg.getBoundingClientRect();
    this.#svg.replaceChildren();
    if (!placed.length) {
      shape(this.#svg, "text", { x: width / 2, y: height / 2 }, "No node has reported a position.");
      return;
    }
    this.#isCrowded = placed.length > CROWD;
    this.#fit(placed, width, height);
    const at = new Map(placed.map((node) => [node.address, this.#pixels(node.position)]));
    this.#drawGrid(width, height);
    const route = swarm.nodes.find((node) => node.address === chosen)?.route ?? [];
    this.#drawRoute(route, at);
    const matters = importance(swarm.nodes, chosen);
    for (const link of swarm.links) this.#drawLink(link, at, matters(link));
    for (const link of swarm.controllers.ring?.links ?? []) this.#drawBeam(link, at);
    // In a crowd only the notable have a name and a path, and nothing ever covers them.
    const isNotable = (node) => node.is_ground || condition(node) || route.includes(node.address) || node.address === chosen;
    const notable = placed.filter(isNotable);
    const others = placed.filter((node) => !isNotable(node));
    for (const node of this.#isCrowded ? notable : placed) this.#drawPath(node);
    const short = new Set(placed.map((node) => node.address.replace(/\d+$/, ""))).size === 1;
    const name = (node) => (short ? node.address.match(/\.\d+$/)[0] : node.address);
    for (const node of others) this.#drawNode(node, false, this.#isCrowded ? "" : name(node));
    for (const node of notable) this.#drawNode(node, node.address === chosen, name(node));
  }

  #metres([latitude, longitude]) {
    const east = ((longitude - this.#origin[1] + 540) % 360) - 180;
    const shrink = Math.cos((this.#origin[0] * Math.PI) / 180);
    return [east * shrink * METRES_PER_DEGREE, (this.#origin[0] - latitude) * METRES_PER_DEGREE];
  }

  // The view moves only when something would leave it, or when it has become far too wide.
  #fit(nodes, width, height) {
    this.#origin ??= nodes[0].position;
    const points = nodes.flatMap((node) => [node.position, ...node.path]).map((p) => this.#metres(p));
    const [low, high] = [Math.min, Math.max].map((pick) =>
      [0, 1].map((axis) => pick(...points.map((point) => point[axis]))));
    const room = [width, height].map((side) => Math.max(side - 2 * MARGIN_PX, 50));
    const scale = Math.min(...[0, 1].map((i) => room[i] / Math.max(high[i] - low[i], LEAST_SPAN_M)));
    const old = this.#box;
    const holds = old && old.scale > scale / 1.5 && [0, 1].every((i) =>
      Math.max(high[i] - old.centre[i], old.centre[i] - low[i]) * old.scale <= room[i] / 2);
    const fitted = { scale: scale / 1.1, centre: [0, 1].map((i) => (low[i] + high[i]) / 2) };
    this.#box = { ...(holds ? old : fitted), middle: [width / 2, height / 2] };
  }

  #pixels(position) {
    const { centre, scale, middle } = this.#box;
    return this.#metres(position).map((metres, i) => (metres - centre[i]) * scale + middle[i]);
  }

  #drawGrid(width, height) {
    const least = 70 / this.#box.scale;
    const metres = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).find((n) => n >= least);
    const step = metres * this.#box.scale;
    const [left, top] = this.#pixels(this.#origin);
    let d = "";
    for (let x = left % step; x < width; x += step) d += `M${x} 0V${height}`;
    for (let y = top % step; y < height; y += step) d += `M0 ${y}H${width}`;
    shape(this.#svg, "path", { class: "grid", d });
    shape(this.#svg, "path", { class: "scale", d: `M16 ${height - 20}v6h${step}v-6` });
    const length = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
    shape(this.#svg, "text", { x: 16 + step / 2, y: height - 20 }, length);
    shape(this.#svg, "text", { x: width - 26, y: 24 }, "N ↑");
  }

  #drawRoute(route, at) {
    const points = route.filter((hop) => at.has(hop)).map((hop) => at.get(hop));
    if (points.length > 1) shape(this.#svg, "polyline", { class: "route", points: points.join(" ") });
  }

  #drawLink(link, at, matters) {
    if (!link.ends.every((end) => at.has(end))) return;
    const [[x1, y1], [x2, y2]] = link.ends.map((end) => at.get(end));
    const quality = link.delivery >= 0.95 ? "good" : link.delivery >= 0.5 ? "fair" : "poor";
    const ending = link.lifetime_s !== null && link.lifetime_s <= ENDING_S;
    const kind = `link ${quality} ${ending ? "ending" : ""} ${matters ? "" : "spare"}`;
    const line = shape(this.#svg, "line", { class: kind, x1, y1, x2, y2 });
    const life = link.lifetime_s === null ? "" : `, ${link.lifetime_s} s left`;
    shape(line, "title", {}, `${link.ends.join(" – ")}: ${link.state}, ${Math.round(link.delivery * 100)}%${life}`);
    if (matters && ending && link.lifetime_s && !this.#isCrowded) {
      const middle = { class: "life", x: (x1 + x2) / 2, y: (y1 + y2) / 2 + 3 };
      shape(this.#svg, "text", middle, `${link.lifetime_s} s`);
    }
  }

  #drawBeam(link, at) {
    if (!at.has(link.from) || !at.has(link.to)) return;
    const [[x1, y1], [x2, y2]] = [at.get(link.from), at.get(link.to)];
    const group = shape(this.#svg, "g", { class: `beam ${link.up ? "" : "down"}` });
    shape(group, "line", { x1, y1, x2, y2 });
    const turn = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
    const transform = `translate(${(x1 + x2) / 2} ${(y1 + y2) / 2}) rotate(${turn})`;
    shape(group, "path", { d: "M-5-7L4 0L-5 7", transform });
    const budget = link.rate_gbps ? `, ${link.sinr_db} dB, ${link.rate_gbps.toFixed(1)} Gbit/s` : "";
    shape(group, "title", {}, `${link.from} → ${link.to}: ${link.up ? "up" : "down"}${budget}`);
  }

  #drawPath(node) {
    const points = [node.position, ...node.path].map((position) => this.#pixels(position));
    if (new Set(points.map(String)).size > 1) {
      shape(this.#svg, "polyline", { class: `path ${condition(node)}`, points: points.join(" ") });
    }
  }

  #drawNode(node, isChosen, name) {
    const [x, y] = this.#pixels(node.position);
    const [toX, toY] = this.#pixels(node.path[0] ?? node.position);
    const group = shape(this.#svg, "g", {
      class: `node ${condition(node)} ${node.is_ground ? "ground" : ""} ${isChosen ? "chosen" : ""}`,
      transform: `translate(${x} ${y}) scale(${name ? 1 : 0.65})`,
      "data-address": node.address,
    });
    shape(group, "circle", { class: "halo", r: 16 });
    if (node.is_ground) {
      shape(group, "rect", { class: "mark", x: -8, y: -8, width: 16, height: 16, rx: 2 });
    } else if (Math.hypot(toX - x, toY - y) > 2 * this.#box.scale) {
      const transform = `rotate(${(Math.atan2(toY - y, toX - x) * 180) / Math.PI})`;
      shape(group, "path", { class: "mark", d: "M13 0L-9 9L-4 0L-9-9Z", transform });
    } else {
      shape(group, "circle", { class: "mark", r: 7 });
    }
    const label = node.stale ? `${name} · ${Math.round(node.age_s)} s ago` : name;
    if (label) shape(group, "text", { y: node.is_ground ? 25 : -20 }, label);
  }
}
