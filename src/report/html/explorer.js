"use strict";
const { names, profiles, second } = JSON.parse(document.getElementById("data").textContent);
const ROW_HEIGHT = 20;
const NARROWEST_PERCENT = 0.15;
const MOST_TABLE_ROWS = 500;
const COLUMNS = ["function", "self before", "self after", "change", "total before", "total after"];
const control = (id) => document.getElementById(id);
const state = { zoom: [], sortColumn: 1, descending: true };

function element(tag, text, className) {
  const created = document.createElement(tag);
  created.textContent = text;
  created.className = className || "";
  return created;
}

// Both sides are weighed in milliseconds if both know their time, else in percent.
function sides() {
  const chosen = ["before", "after"].map((id) => profiles[control(id).value]);
  const timed = chosen.every((profile) => profile.seconds !== null);
  return chosen.map((profile) => ({
    profile,
    unit: timed ? "ms" : "%",
    scale: timed ? 10 * profile.seconds : 1,
  }));
}

function amount(value) {
  return value.toFixed(Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 1 ? 1 : 3);
}

// One tree for both sides, so that a frame knows its weight on the other.
function mergedTree(both) {
  const node = (name) => ({ name, total: [0, 0], own: [0, 0], children: new Map() });
  const root = node(null);
  both.forEach(({ profile, scale }, side) => {
    for (const [frames, percent] of profile.stacks) {
      let at = root;
      root.total[side] += percent * scale;
      for (const frame of frames) {
        if (!at.children.has(frame)) at.children.set(frame, node(frame));
        at = at.children.get(frame);
        at.total[side] += percent * scale;
      }
      at.own[side] += percent * scale;
    }
  });
  return root;
}

function matches(frame) {
  const wanted = control("search").value.toLowerCase();
  return wanted !== "" && frame !== null && names[frame].toLowerCase().includes(wanted);
}

function largestChange(node) {
  let largest = Math.abs(node.own[1] - node.own[0]);
  for (const child of node.children.values()) largest = Math.max(largest, largestChange(child));
  return largest;
}

function frameBox(node, path, unit, largest) {
  const name = node.name === null ? "whole profile" : names[node.name];
  const change = node.own[1] - node.own[0];
  const box = element("button", name, matches(node.name) ? "match" : "");
  if (control("difference").checked) {
    const strength = largest > 0 ? Math.round((100 * Math.abs(change)) / largest) : 0;
    const colour = change > 0 ? "--grew" : "--shrank";
    box.style.background = `color-mix(in srgb, var(${colour}) ${strength}%, var(--frame))`;
    if (strength >= 20) box.textContent = (change > 0 ? "\u25B2 " : "\u25BC ") + name;
  } else {
    // The hue means nothing; it only lets the eye find one function in both graphs.
    const hue = (node.name * 47) % 360;
    box.style.background = `color-mix(in srgb, hsl(${hue} 60% 55%) 28%, var(--frame))`;
  }
  const [total, own] = [node.total, node.own].map((pair) => pair.map(amount).join(" \u2192 "));
  box.title = `${name}: total ${total} ${unit}, self ${own} ${unit}`;
  box.onmouseenter = box.onfocus = () => (control("hint").textContent = box.title);
  box.onclick = () => {
    state.zoom = path;
    drawFlames();
    control("hint").textContent = box.title;
  };
  return box;
}

function drawFlames() {
  const both = sides();
  const root = mergedTree(both);
  const focus = state.zoom.reduce((node, frame) => node.children.get(frame), root);
  // One scale for both graphs, so that the faster side is narrower.
  const widest = Math.max(...focus.total);
  const largest = largestChange(focus);
  document.querySelectorAll(".flames figure").forEach((figure, side) => {
    const { profile, unit, scale } = both[side];
    const boxes = document.createDocumentFragment();
    let rows = 1;
    const place = (node, path, left) => {
      const width = (100 * node.total[side]) / widest;
      if (!(width >= NARROWEST_PERCENT)) return;
      const box = boxes.appendChild(frameBox(node, path, unit, largest));
      const depth = path.length - state.zoom.length;
      box.style.left = left + "%";
      box.style.width = width + "%";
      box.style.top = depth * ROW_HEIGHT + "px";
      rows = Math.max(rows, depth + 1);
      const byName = (a, b) => names[a.name].localeCompare(names[b.name]);
      for (const child of [...node.children.values()].sort(byName)) {
        place(child, [...path, child.name], left);
        left += (100 * child.total[side]) / widest;
      }
    };
    place(focus, state.zoom, 0);
    let found = 0;
    for (const [frames, percent] of profile.stacks) {
      if (frames.some(matches)) found += percent * scale;
    }
    const searched = control("search").value ? `; matches ${amount(found)} ${unit}` : "";
    const caption = `${profile.title}: ${amount(focus.total[side])} ${unit}${searched}`;
    figure.querySelector("figcaption").textContent = caption;
    figure.querySelector(".flame").replaceChildren(boxes);
    figure.querySelector(".flame").style.height = rows * ROW_HEIGHT + "px";
  });
  control("unzoom").disabled = state.zoom.length === 0;
  const legend = control("difference").checked
    ? "Orange \u25B2 frames have more self time after, blue \u25BC ones less. "
    : "";
  control("hint").textContent = legend + "Click a frame to zoom both graphs.";
}

function drawTable() {
  const both = sides();
  const byFrame = new Map();
  both.forEach(({ profile, scale }, side) => {
    for (const [frame, own, total] of profile.functions) {
      if (!byFrame.has(frame)) byFrame.set(frame, [names[frame], 0, 0, 0, 0, 0]);
      const row = byFrame.get(frame);
      row[1 + side] = own * scale;
      row[3] = row[2] - row[1];
      row[4 + side] = total === null ? NaN : total * scale;
    }
  });
  const { sortColumn, descending } = state;
  const rows = [...byFrame]
    .filter(([frame]) => !control("search").value || matches(frame))
    .map(([, row]) => row);
  const order = (a, b) => (sortColumn ? a[sortColumn] - b[sortColumn] : a[0].localeCompare(b[0]));
  rows.sort((a, b) => (descending ? order(b, a) : order(a, b)));

  const header = element("tr", "");
  COLUMNS.forEach((name, column) => {
    const cell = header.appendChild(element("th", "", column ? "number" : ""));
    if (column === sortColumn) {
      cell.setAttribute("aria-sort", descending ? "descending" : "ascending");
    }
    const button = cell.appendChild(element("button", column ? `${name}, ${both[0].unit}` : name));
    button.onclick = () => {
      state.sortColumn = column;
      state.descending = column === sortColumn ? !descending : column > 0;
      drawTable();
    };
  });
  const line = ([name, ...figures]) => {
    const row = element("tr", "");
    row.append(element("td", name));
    for (const figure of figures) {
      row.append(element("td", Number.isNaN(figure) ? "" : amount(figure), "number"));
    }
    return row;
  };
  control("functions").tHead.replaceChildren(header);
  control("functions").tBodies[0].replaceChildren(...rows.slice(0, MOST_TABLE_ROWS).map(line));
}

function draw() {
  drawFlames();
  drawTable();
}

function unzoom() {
  state.zoom = [];
  draw();
}

for (const [id, chosen] of [["before", 0], ["after", second]]) {
  for (const [at, profile] of profiles.entries()) {
    control(id).add(new Option(profile.title, at, false, at === chosen));
  }
  control(id).onchange = unzoom;
}
control("unzoom").onclick = unzoom;
control("search").oninput = control("difference").onchange = draw;
draw();
