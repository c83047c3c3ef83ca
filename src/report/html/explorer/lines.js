// The panel with the source of one function: the one that was clicked last.

const CONTEXT_ROWS = 2;
// In percent of the full colour, on which text could not be read.
const HOTTEST_COLOUR = 70;
const linesByFunction = new Map(Object.entries(embedded("lines")));

// `number` is null for a line that is not known in that variant.
function unpackedSide(packed) {
  const [number, self = 0, called = 0, calls = 0, instructions = 0] = [packed].flat();
  return { number, self, called, calls, instructions };
}

const shownProfiles = (pair) => (pair.isSingle ? [pair.before] : [pair.before, pair.after]);

// Each as `{ source, sides, change, heat }`, with one side for each profile of the pair. `heat` is
// the line's largest percentage of the time or of the instructions.
function rowsOf(listing, pair) {
  const shown = shownProfiles(pair);
  const rows = listing.rows.map(([source, packed]) => {
    const sides = shown.map((profile) => unpackedSide(packed[profiles.indexOf(profile)]));
    const self = [sides[0], sides.at(-1)].map((side) => side.self + side.called);
    const counted = sides.map((side, at) => (100 * side.instructions) / (shown[at].work?.instructions ?? 1));
    const change = changeOf("", { self, total: [null, null] }, pair.both);
    return { source, sides, change, heat: Math.max(...self, ...counted) };
  });
  const known = rows.filter(({ sides }) => sides.some((side) => side.number !== null));
  const around = (at) => known.slice(Math.max(at - CONTEXT_ROWS, 0), at + CONTEXT_ROWS + 1);
  const hasFigure = ({ heat, sides }) => heat > 0 || sides.some((side) => side.calls > 0);
  return known.filter((_, at) => around(at).some(hasFigure));
}

function canBeMatched({ unmatched }, { before, after, isSingle }) {
  const columns = [before, after].map((profile) => profiles.indexOf(profile));
  return !isSingle && !unmatched.some((pair) => columns.every((column) => pair.includes(column)));
}

function lineColumns(listing, pair) {
  const numbers = ({ sides }) => [...new Set(sides.map(({ number }) => number ?? "-"))].join("/");
  const columns = [{ label: "line", cell: (row) => element("td", numbers(row), "number") }];
  if (!pair.before.is_counted) {
    for (const kind of ["self", "called"]) {
      const cell = ({ sides }) => sideBySide(sides.map((side, at) => side[kind] * pair.both[at].perPercent));
      columns.push({ label: `${kind}, ${pair.unit}`, cell });
    }
  }
  // Beside exact work, a line's change in samples would only mislead.
  if (canBeMatched(listing, pair) && !pair.isExact) {
    columns.push({ label: "change", cell: ({ change }) => changeCell(change, pair.unit) });
  }
  for (const { kind, label, cell } of countColumns(shownProfiles(pair))) {
    columns.push({ label, cell: ({ sides }) => cell(sides.map((side) => side[kind])) });
  }
  return columns;
}

// The lines of a nested block would leave a phone no room.
function sharedIndent(rows) {
  const written = rows.map(({ source }) => source ?? "").filter((source) => source.trim() !== "");
  return Math.min(...written.map((source) => source.length - source.trimStart().length));
}

// `hottest` is the heat that gets the full colour.
function linesTable(listing, rows, pair, hottest) {
  const table = element("table", "", "functions lines");
  const columns = lineColumns(listing, pair);
  table.style.setProperty("--figures", String(Math.max(columns.length - 1, 1)));
  const head = table.createTHead();
  const of = listing.inlined === null ? "" : `Of that, inlined from ${listing.inlined} in `;
  head.insertRow().appendChild(element("th", of + listing.file, "file")).colSpan = columns.length + 1;
  const headings = columns.map(({ label }) => element("th", label, "number"));
  head.insertRow().append(...headings, element("th", "source", "source"));
  const indent = sharedIndent(rows);
  const body = table.createTBody();
  rows.forEach((row, at) => {
    const follows = ({ number }, side) => number === rows[at - 1].sides[side].number + 1;
    const drawn = body.appendChild(element("tr", "", row.heat > 0 ? "hot" : ""));
    const source = element("td", row.source?.slice(indent) ?? "", "source");
    drawn.append(...columns.map(({ cell }) => cell(row)), source);
    if (row.heat > 0) drawn.style.setProperty("--heat", `${HOTTEST_COLOUR * Math.sqrt(row.heat / hottest)}%`);
    drawn.classList.toggle("named", isNamed(row));
    drawn.dataset.heat = String(row.heat);
    drawn.classList.toggle("after-gap", at > 0 && !row.sides.some(follows));
  });
  return table;
}

// Whether it is the line that the address names. A patch moves lines, so two rows may have its
// number, and then the one whose counts differ is meant.
function isNamed({ sides }) {
  const [first, last] = [sides[0], sides.at(-1)];
  const differs = first.calls !== last.calls || first.instructions !== last.instructions;
  const isOf = ({ number }) => String(number) === view.line;
  return sides.every(isOf) || (differs && sides.some(isOf));
}

function linesNote(name, listed, pair) {
  if (listed.length === 0) {
    return "The run has no lines of it: it has no debug information, or is too small to be kept.";
  }
  const notes = [
    "The stronger a line's colour, the more time or instructions it takes.",
    "“Called” is the time in the functions that a line called. Its instructions include theirs.",
  ];
  if (!pair.isSingle && !pair.isExact) notes.push("The change is that of both times together.", NOISE_LEGEND);
  if (!pair.isSingle && !listed.every(({ listing }) => canBeMatched(listing, pair))) {
    notes.push("Without both sources, the two variants' lines cannot be matched.");
  }
  const ownRows = listed.filter(({ listing }) => listing.inlined === null).flatMap(({ rows }) => rows);
  pair.sides.forEach(({ title }, side) => {
    const whole = pair.changes.get(name)?.self[side] ?? 0;
    const percent = ownRows.reduce((sum, row) => sum + row.sides[side].self, 0);
    const rest = whole - percent * pair.both[side].perPercent;
    if (pair.unit === "ms" && rest > 0.01 * whole) notes.push(`In ${title}, ${withUnit(rest, "ms")} of its self time have no line.`);
  });
  if (listed.some(({ listing, rows }) => listing.inlined === null && rows[0].source === null)) {
    notes.push("The source is not in this report, or had changed since it was compiled.");
  }
  return notes.join(" ");
}

// To the line that the address names, or else to the hottest one of the function's own.
function scrollToMainLine() {
  const box = byId("lines-tables");
  const hottest = (rows) => rows.reduce((a, b) => (Number(b.dataset.heat) > Number(a.dataset.heat) ? b : a));
  const named = allElements("#lines-tables .named");
  const main = hottest(named.length > 0 ? named : [...box.querySelector("tbody").rows]);
  box.scrollTop += main.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2;
}

let lastChoice = null;

addPanel((pair) => {
  const name = chosenFunction();
  byId("lines-panel").hidden = linesByFunction.size === 0 || name === "";
  const hottest = ({ rows }) => Math.max(...rows.map(({ heat }) => heat));
  const listed = (linesByFunction.get(name) ?? [])
    .map((listing) => ({ listing, rows: rowsOf(listing, pair) }))
    .filter(({ rows }) => rows.length > 0);
  const isInlined = ({ listing }) => listing.inlined !== null;
  listed.sort((a, b) => Number(isInlined(a)) - Number(isInlined(b)) || hottest(b) - hottest(a));
  byId("lines-title").textContent = `Lines of ${name}`;
  byId("lines-note").textContent = linesNote(name, listed, pair);
  const fullHeat = Math.max(...listed.map(hottest));
  byId("lines-tables").replaceChildren(...listed.map(({ listing, rows }) => linesTable(listing, rows, pair, fullHeat)));
  // A search or a sort leaves the reader at the same line.
  const choice = [name, view.line, view.before, view.after];
  if (listed.length > 0 && !isSameValue(choice, lastChoice)) scrollToMainLine();
  lastChoice = choice;
});

// The heading of the first panel that has something on the chosen function.
function functionTitle() {
  if (byId("lines-tables").childElementCount > 0) return byId("lines-title");
  if (!byId("callers-panel").hidden) return byId("callers-title");
  return byId(byId("lines-panel").hidden ? "explorer-title" : "lines-title");
}
