// What the reader has chosen. It lives in the address, so it survives a reload, a copied link and
// Back. Nothing else holds a choice: a control calls `changeView`, and every panel is redrawn.

const view = {};
const viewDefaults = {};
const panels = [];

// The value is a string, a boolean or a list of strings, as its default is. Anyone can edit an
// address, so a panel must cope with any value of that type.
function addViewKey(key, byDefault) {
  viewDefaults[key] = byDefault;
}

// `draw` gets the chosen pair (see pair.js), and reads the rest from `view`.
function addPanel(draw) {
  panels.push(draw);
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [key, byDefault] of Object.entries(viewDefaults)) {
    if (!given.has(key)) view[key] = byDefault;
    else if (Array.isArray(byDefault)) view[key] = given.getAll(key);
    else if (typeof byDefault === "boolean") view[key] = given.get(key) === "true";
    else view[key] = given.get(key);
  }
}

function addressOf(chosen) {
  const given = new URLSearchParams();
  for (const [key, value] of Object.entries(chosen)) {
    if (JSON.stringify(value) === JSON.stringify(viewDefaults[key])) continue;
    for (const part of [value].flat()) given.append(key, part);
  }
  return "#" + given;
}

// A change is one step of the browser's history, unless it `amends` the last step.
function changeView(changes, { amends = false } = {}) {
  const before = addressOf(view);
  const address = addressOf(Object.assign(view, changes));
  if (address === before) return;
  drawPanels();
  if (amends) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
}

function drawPanels() {
  const pair = chosenPair();
  keepingFocus(() => panels.forEach((draw) => draw(pair)));
}

function followAddress() {
  readAddress();
  drawPanels();
}

function start() {
  addEventListener("popstate", followAddress);
  followAddress();
  // A link to a view opens where that view is. On a reload, the browser keeps its own place.
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const isNewVisit = visit?.type === "navigate";
  if (!isNewVisit || location.hash.length <= 1) return;
  if (view.fn === "") byId("explorer").scrollIntoView();
  else showFunction();
}
