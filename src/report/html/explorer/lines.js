// The panel with the source of one function: the one that was clicked, or else the one zoomed to.

const CONTEXT_ROWS = 2;
const linesByFunction = new Map(Object.entries(embedded("lines")));

// `number` is null for a line that is not known in that variant.
function unpackedSide(packed) {
  const [number, self = 0, calls = 0] = [packed].flat();
  return { number, self, calls };
}

// Each as `{ source, sides, change }`, with one side for each profile of the pair.
function rowsOf(listing, pair) {
  const shown = pair.isSingle ? [pair.before] : [pair.before, pair.after];
  const both = [pair.before, pair.after].map((profile) => ({
    profile,
    perPercent: 10 * profile.seconds,
  }));
  const rows = listing.rows.map(([source, packed]) => {
    const sides = shown.map((profile) => unpackedSide(packed[profiles.indexOf(profile)]));
    const self = [sides[0], sides.at(-1)].map((side) => side.self + side.calls);
    return { source, sides, change: changeOf("", { self, total: [null, null] }, both) };
  });
  const known = rows.filter(({ sides }) => sides.some((side) => side.number !== null));
  const around = (at) => known.slice(Math.max(at - CONTEXT_ROWS, 0), at + CONTEXT_ROWS + 1);
  return known.filter((_, at) => around(at).some((row) => row.change.hasSelfTime));
}

function canBeMatched({ unmatched }, { before, after, isSingle }) {
  const columns = [before, after].map((profile) => profiles.indexOf(profile));
  return !isSingle && !unmatched.some((pair) => columns.every((column) => pair.includes(column)));
}

function lineRow({ source, sides, change }, pair, hasChange) {
  const row = element("tr", "", change.hasSelfTime ? "hot" : "");
  const numbers = new Set(sides.map(({ number }) => number ?? "-"));
  row.append(element("td", [...numbers].join("/"), "number"));
  if (hasChange) row.append(changeCell(change, "ms"));
  for (const kind of ["self", "calls"]) {
    sides.forEach((side, at) => {
      const milliseconds = 10 * [pair.before, pair.after][at].seconds * side[kind];
      row.append(element("td", milliseconds > 0 ? figure(milliseconds, "ms") : "", "number"));
    });
  }
  row.append(element("td", source ?? "", "source"));
  return row;
}

function linesTable(listing, rows, pair) {
  const table = element("table", "", "functions lines");
  const of = listing.inlined === null ? "" : `Of that, inlined from ${listing.inlined} in `;
  table.createCaption().textContent = of + listing.file;
  const titles = pair.sides.map(({ title }) => (pair.isSingle ? "" : ` in ${title}`));
  const hasChange = canBeMatched(listing, pair);
  const labels = hasChange ? ["line", "change"] : ["line"];
  for (const kind of ["self", "calls"]) labels.push(...titles.map((title) => kind + title));
  const header = table.createTHead().insertRow();
  header.append(...labels.map((label) => element("th", label, "number")), element("th", "source"));
  const body = table.createTBody();
  rows.forEach((row, at) => {
    const follows = ({ number }, side) => number === rows[at - 1].sides[side].number + 1;
    const drawn = body.appendChild(lineRow(row, pair, hasChange));
    drawn.classList.toggle("after-gap", at > 0 && !row.sides.some(follows));
  });
  const scroller = element("div", "", "scroll");
  scroller.append(table);
  return scroller;
}

function linesNote(name, listed, pair) {
  if (name === "") return "Click on a function in a table, or zoom to it, to see its lines.";
  if (listed.length === 0) {
    return "The run has no lines of it: it has no debug information, or is too small to be kept.";
  }
  const notes = ["Times are in milliseconds, and “calls” is the time in the functions that a line called."];
  if (!pair.isSingle) notes.push("The change is that of both together.", NOISE_LEGEND);
  if (!pair.isSingle && !listed.every(({ listing }) => canBeMatched(listing, pair))) {
    notes.push("It is left out where the two variants' lines cannot be matched.");
  }
  const ownRows = listed.filter(({ listing }) => listing.inlined === null).flatMap(({ rows }) => rows);
  pair.sides.forEach(({ title }, side) => {
    const whole = pair.changes.get(name)?.self[side] ?? 0;
    const percent = ownRows.reduce((sum, row) => sum + row.sides[side].self, 0);
    const rest = whole - 10 * [pair.before, pair.after][side].seconds * percent;
    if (rest > 0.01 * whole) notes.push(`In ${title}, ${withUnit(rest, "ms")} of its self time have no line.`);
  });
  if (listed.some(({ listing, rows }) => listing.inlined === null && rows[0].source === null)) {
    notes.push("The source was not where it had been compiled, or had changed since.");
  }
  return notes.join(" ");
}

// To the largest clear change, or else to the hottest line.
function scrollToMainLine(rows) {
  const clear = rows.filter(({ change }) => change.isColoured);
  const size = ({ change }) => (clear.length > 0 ? Math.abs(change.delta) : Math.max(...change.self));
  const main = (clear.length > 0 ? clear : rows).reduce((a, b) => (size(b) > size(a) ? b : a));
  const box = byId("lines-tables");
  const drawn = box.querySelector("tbody").rows[rows.indexOf(main)];
  box.scrollTop += drawn.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2;
}

let lastChosenFunction = null;

addPanel((pair) => {
  byId("lines-panel").hidden = linesByFunction.size === 0;
  const name = view.fn || (view.zoom.at(-1) ?? "");
  const hottest = ({ rows }) => Math.max(...rows.flatMap((row) => row.change.self));
  const listed = (linesByFunction.get(name) ?? [])
    .map((listing) => ({ listing, rows: rowsOf(listing, pair) }))
    .filter(({ rows }) => rows.length > 0);
  const isInlined = ({ listing }) => listing.inlined !== null;
  listed.sort((a, b) => Number(isInlined(a)) - Number(isInlined(b)) || hottest(b) - hottest(a));
  byId("lines-title").textContent = name === "" ? "Lines of source" : `Lines of ${name}`;
  byId("lines-note").textContent = linesNote(name, listed, pair);
  byId("lines-tables").replaceChildren(...listed.map(({ listing, rows }) => linesTable(listing, rows, pair)));
  if (listed.length > 0) scrollToMainLine(listed[0].rows);
  // The table that was clicked may be far from here.
  const wasClicked = lastChosenFunction !== null && view.fn !== "" && view.fn !== lastChosenFunction;
  if (wasClicked) byId("lines-panel").scrollIntoView({ block: "nearest" });
  lastChosenFunction = view.fn;
});
