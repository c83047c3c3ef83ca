// What the reader has chosen. It lives in the address, so it survives a reload, a copied link and
// Back. Nothing else holds a choice: a control calls `changeView`, and every panel is redrawn.

const view = {};
const viewDefaults = {};
const viewPlaces = new Map();
const panels = [];

// The value is a string, a boolean or a list of strings, as its default is. Anyone can edit an
// address, so a panel must cope with any value of that type. `place` is optional, and gives the
// element at which an address with this key opens.
function addViewKey(key, byDefault, place) {
  viewDefaults[key] = byDefault;
  if (place) viewPlaces.set(key, place);
}

// `draw` gets the chosen pair (see pair.js), and reads the rest from `view`.
function addPanel(draw) {
  panels.push(draw);
}

const addressParts = () => new URLSearchParams(location.hash.slice(1));
const isSameValue = (a, b) => JSON.stringify(a) === JSON.stringify(b);

// Which of these keys was chosen last, if any was. An address has its keys in the order of choosing.
function lastChosen(keys) {
  return [...addressParts().keys()].reverse().find((key) => keys.includes(key));
}

function readAddress() {
  const given = addressParts();
  for (const [key, byDefault] of Object.entries(viewDefaults)) {
    if (!given.has(key)) view[key] = byDefault;
    else if (Array.isArray(byDefault)) view[key] = given.getAll(key);
    else if (typeof byDefault === "boolean") view[key] = given.get(key) === "true";
    else view[key] = given.get(key);
  }
}

// A change is one step of the browser's history, unless it `amends` the last step.
function changeView(changes, { amends = false } = {}) {
  const parts = addressParts();
  for (const [key, value] of Object.entries(changes)) {
    parts.delete(key);
    if (isSameValue(value, viewDefaults[key])) continue;
    for (const part of [value].flat()) parts.append(key, part);
  }
  goTo("#" + parts, { amends });
}

function goTo(address, { amends = false } = {}) {
  if (amends) history.replaceState(history.state, "", address);
  else if (address !== (location.hash || "#")) addHistoryStep(address);
  followAddress();
}

function followAddress() {
  readAddress();
  const pair = chosenPair();
  keepingFocus(() => panels.forEach((draw) => draw(pair)));
}
