// The panel with the callers and callees of one function. Its figures are those of `--callers`.

const MOST_NEIGHBOURS = 15;

function countFigure(value) {
  if (value > 0 && value < 0.005) return "<0.01";
  return value < 100 && !Number.isInteger(value) ? figure(value, "ms") : Math.round(value).toLocaleString("en");
}

// As in "24.1 → 0". Figures that read the same are given once, and zeros alone give nothing.
function sideBySide(values) {
  const text = [...new Set(values.map(countFigure))].join(" → ");
  return element("td", text === "0" ? "" : text, "number");
}

// The columns of exact counts that all of `shown` have. `counts` gives a row's count on each side.
function countColumns(shown) {
  if (shown.some(({ work }) => work === null)) return [];
  const isPerRow = shown.every(({ work }) => work.rows > 0);
  const kinds = shown.every(({ work }) => work.instructions !== null) ? ["calls", "instructions"] : ["calls"];
  return kinds.map((kind) => ({
    kind,
    label: isPerRow ? `${kind} per row` : kind,
    cell: (counts) => sideBySide(counts.map((count, side) => count / (isPerRow ? shown[side].work.rows : 1))),
  }));
}

// The calls to and from a function, each as `{ caller, callee, calls, instructions, percent }`.
function callsAround(name, { profile, rename }) {
  if (profile.work !== null) {
    const all = profile.work.calls.map(([caller, callee, calls, instructions, percent]) => {
      return { caller: data.names[caller], callee: data.names[callee], calls, instructions, percent };
    });
    return all.filter(({ caller, callee }) => caller === name || callee === name);
  }
  return (profile.stacks === null ? [] : stacksOf(profile)).flatMap(({ frames, weight }) => {
    const names = frames.map((frame) => routineOf(rename(frame)));
    // A call that recurs counts once in a stack.
    const calls = new Map();
    names.slice(1).forEach((callee, at) => {
      const caller = names[at];
      if ((caller === name) === (callee === name)) return;
      calls.set(`${caller}\n${callee}`, { caller, callee, calls: 0, instructions: 0, percent: weight });
    });
    return [...calls.values()];
  });
}

// `end` is "caller" or "callee". The costliest come first.
function neighboursOf(name, end, around) {
  const neighbours = new Map();
  around.forEach((calls, side) => {
    for (const call of calls.filter((found) => found[end] !== name)) {
      if (!neighbours.has(call[end])) {
        const zeros = () => around.map(() => 0);
        neighbours.set(call[end], { name: call[end], calls: zeros(), instructions: zeros(), percent: zeros() });
      }
      for (const kind of ["calls", "instructions", "percent"]) neighbours.get(call[end])[kind][side] += call[kind];
    }
  });
  const larger = (a, b, kind) => Math.max(...b[kind]) - Math.max(...a[kind]);
  const inOrder = (a, b) => larger(a, b, "instructions") || larger(a, b, "percent") || larger(a, b, "calls");
  return [...neighbours.values()].sort(inOrder);
}

function drawNeighbours(table, label, neighbours, pair) {
  const both = pair.both.slice(0, pair.sides.length);
  const columns = [
    { key: "name", label, cell: nameCell },
    ...countColumns(both.map(({ profile }) => profile)).map(({ kind, label, cell }) => {
      return { key: kind, label, cell: (neighbour) => cell(neighbour[kind]) };
    }),
  ];
  if (!pair.before.is_counted) {
    const cell = (neighbour) => sideBySide(neighbour.percent.map((share, side) => share * both[side].perPercent));
    columns.push({ key: "percent", label: `sampled, ${pair.unit}`, cell });
  }
  if (neighbours.length > MOST_NEIGHBOURS) columns[0].label += ` (${MOST_NEIGHBOURS} of ${neighbours.length})`;
  fillTable(table, columns, neighbours.slice(0, MOST_NEIGHBOURS), (column) => element("th", column.label));
  table.hidden = neighbours.length === 0;
}

addPanel((pair) => {
  const name = routineOf(chosenFunction());
  const around = pair.both.slice(0, pair.sides.length).map((side) => (name === "" ? [] : callsAround(name, side)));
  byId("callers-panel").hidden = around.flat().length === 0;
  byId("callers-title").textContent = `Calls to and from ${name}`;
  drawNeighbours(byId("callers"), "caller", neighboursOf(name, "caller", around), pair);
  drawNeighbours(byId("callees"), "callee", neighboursOf(name, "callee", around), pair);
});
