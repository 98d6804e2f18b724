// Polls the ground station and fills the page. Nodes' own words only ever become text nodes.

import { SwarmMap, condition } from "./map.js";

const POLL_MS = 500;
const FROZEN_AFTER_MS = 2500;

const byId = (id) => document.getElementById(id);
const map = new SwarmMap(byId("map"));
let swarm = null;
let answeredAt = performance.now();
let chosen = location.hash.slice(1);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// What has not changed stays put, so that focus and selected text survive.
function fill(parent, children) {
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

function list(id, items, otherwise) {
  fill(byId(id), items.length ? items : [element("li", "quiet", otherwise)]);
}

function fate(node) {
  if (node.stale) return `silent for ${Math.round(node.age_s)} s`;
  if (node.cut_off_in_s === null) return "";
  return node.cut_off_in_s ? `cut off in ${node.cut_off_in_s} s` : "cut off any moment";
}

function showForecast() {
  const soonest = (node) => (node.stale ? Infinity : node.cut_off_in_s);
  const troubled = swarm.nodes.filter(fate).sort((a, b) => soonest(a) - soonest(b) || 0);
  const canTell = swarm.range_m && swarm.nodes.some((node) => node.is_ground && !node.stale);
  const items = troubled.map((node) =>
    element("li", condition(node), element("b", "", node.address), ` ${fate(node)}`));
  if (!canTell) items.push(element("li", "quiet", "No forecast: it needs a ground node, and a learned radio range."));
  list("forecast", items, `No cut-off is foreseen in the next ${swarm.horizon_s} s.`);
}

function showWarnings() {
  const warnings = [...swarm.warnings];
  if (swarm.rotation && !swarm.rotation.done) {
    const { step, waiting } = swarm.rotation;
    warnings.push(`the key change is at step ${step}, waiting for ${Object.keys(waiting).join(", ")}`);
  }
  if (swarm.refused.other_key && !swarm.nodes.length) {
    warnings.push("reports are arriving, but sealed with another key: check the key file");
  }
  list("warnings", warnings.map((text) => element("li", "warning", text)), "None.");
}

function showRoute() {
  const node = swarm.nodes.find((each) => each.address === chosen);
  byId("route").className = node?.route ? "" : "quiet";
  byId("route").textContent = !node ? "Choose a node, on the map or below."
    : node.route?.join(" → ") ?? `No route to ${chosen} is known.`;
}

function showModels() {
  const flyers = new Map();
  for (const { address, model } of swarm.nodes.filter((node) => node.model)) {
    const name = model.id ? `${model.id} (${model.source}${model.saved ? "" : ", unsaved"})` : "No model";
    flyers.set(name, [...flyers.get(name) ?? [], address]);
  }
  byId("flown").hidden = !flyers.size;
  fill(byId("models"), [...flyers].map(([name, addresses]) => element("li", "", element("b", "", name),
    ` on ${addresses.length === swarm.nodes.length ? "every node" : addresses.join(", ")}`)));
}

function showRing() {
  const ring = swarm.controllers.ring;
  byId("backbone").hidden = byId("beam-key").hidden = !ring;
  if (!ring) return;
  const weakest = Math.min(...ring.links.map((link) => link.rate_gbps));
  const rate = Number.isFinite(weakest) ? `, weakest link ${weakest.toFixed(1)} Gbit/s if aimed true` : "";
  const [kind, title, detail] = {
    up: ["good", "Up", ` with ${ring.ring.length} members${rate}`],
    down: ["poor", "Down", ": traffic takes the mesh"],
    none: ["fair", "None", ": traffic takes the mesh"],
  }[ring.state];
  fill(byId("ring"), [
    element("li", kind, element("b", "", title), detail),
    ...Object.entries(ring.left_out).map(([address, why]) =>
      element("li", "warning", element("b", "", address), ` is left out: ${why}`)),
    ...(ring.reason ? [element("li", "quiet", `Plan ${ring.plans}: ${ring.reason}`)] : []),
  ]);
}

function battery(share) {
  if (share === null) return ["–"];
  const meter = Object.assign(element("meter", ""), { value: share, low: 0.21, high: 0.4, optimum: 1 });
  return [meter, `${Math.round(share * 100)}%`];
}

function showNodes() {
  const body = byId("nodes");
  swarm.nodes.forEach((node, index) => {
    const row = body.rows[index] ?? body.insertRow();
    row.className = `${condition(node)} ${node.address === chosen ? "chosen" : ""}`;
    row.dataset.address = node.address;
    fill(row, [
      [element("button", "", node.address)],
      [node.route ? `${node.route.length - 1}` : "–"],
      [node.position ? `${node.position[2]} m` : "no position"],
      battery(node.battery),
      [fate(node) || (node.is_ground ? "ground" : node.mode ?? "–")],
    ].map((content) => element("td", "", ...content)));
  });
  while (body.rows.length > swarm.nodes.length) body.deleteRow(-1);
}

function show() {
  if (!swarm) return;
  const reporting = swarm.nodes.filter((node) => !node.stale).length;
  const range = swarm.range_m ? ` · radio range ${Math.round(swarm.range_m)} m` : "";
  byId("summary").textContent = `${reporting} of ${swarm.nodes.length} nodes reporting${range}`;
  map.draw(swarm, chosen);
  showForecast();
  showWarnings();
  showRoute();
  showModels();
  showRing();
  showNodes();
}

function showState() {
  const silence = performance.now() - answeredAt;
  const isFrozen = silence > FROZEN_AFTER_MS;
  const problem = isFrozen
    ? `The ground station has not answered for ${Math.round(silence / 1000)} s. This picture is old.`
    : swarm?.broker_problem;
  document.body.classList.toggle("frozen", isFrozen);
  byId("problem").hidden = !problem;
  byId("problem").textContent = problem ?? "";
  byId("state").className = problem ? "down" : "";
  byId("state").textContent = isFrozen ? "Stale" : problem ? "No broker" : swarm ? "Live" : "Connecting";
}

async function poll() {
  try {
    const answer = await fetch("swarm.json", { signal: AbortSignal.timeout(FROZEN_AFTER_MS) });
    swarm = await answer.json();
    answeredAt = performance.now();
  } catch {
    return; // showState says so
  } finally {
    setTimeout(poll, POLL_MS);
  }
  show();
  showState();
}

function choose(event) {
  const address = event.target.closest("[data-address]")?.dataset.address;
  if (!address) return;
  chosen = address;
  history.replaceState(null, "", `#${address}`);
  show();
}

// The map is redrawn too often for a whole click to land on one shape.
byId("map").addEventListener("pointerdown", choose);
byId("nodes").addEventListener("click", choose);
addEventListener("resize", show);
setInterval(showState, POLL_MS);
poll();
