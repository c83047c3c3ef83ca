// The panels that list functions: those that changed most, and all of them.

const MOST_CHANGED_ROWS = 10;
const MOST_TABLE_ROWS = 500;
const NOISE_LEGEND = "~ marks a change that sampling noise alone could give.";

// A column's key. With "-" before it, the largest comes first.
addViewKey("sort", "-self-before", () => byId("functions-title"));
addViewKey("all-rows", false, () => byId("functions-title"));

// The change stands next to the name, where a phone shows it.
function columnsOf({ before, after, isSingle, unit }) {
  const name = { key: "name", label: "function", value: (change) => change.name, cell: nameCell };
  const amount = (kind, side) => {
    const value = (change) => change[kind][side];
    const text = (change) => (value(change) === null ? "" : figure(value(change), unit));
    return {
      key: `${kind}-${["before", "after"][side]}`,
      label: isSingle ? `${kind}, ${unit}` : `${kind} in ${[before, after][side].title}, ${unit}`,
      value,
      cell: (change) => element("td", text(change), "number"),
    };
  };
  if (isSingle) return [name, amount("self", 0), amount("total", 0)];
  const delta = {
    key: "change",
    label: `change, ${unit === "%" ? "points" : unit}`,
    value: (change) => change.delta,
    cell: (change) => changeCell(change, unit),
  };
  return [name, delta, amount("self", 0), amount("self", 1), amount("total", 0), amount("total", 1)];
}

function nameCell({ name }, table) {
  const isChosen = name === view.fn;
  const choose = () => {
    changeView({ fn: name, line: "" });
    bringIntoView(functionTitle(), "start");
  };
  const cell = element("td");
  cell.appendChild(button(name, `${table.id} ${name}`, choose)).ariaCurrent = isChosen ? "true" : null;
  return cell;
}

function changeCell({ delta, hasSelfTime, isNoise, isShifted, isColoured }, unit) {
  if (!hasSelfTime) return element("td");
  const text = (isNoise ? "~ " : "") + (delta < 0 ? "-" : "+") + figure(Math.abs(delta), unit);
  const cell = element("td", text, "number");
  if (isNoise) cell.classList.add("noise");
  if (isShifted) cell.title = "Its work did not change this way: the time has shifted.";
  if (isColoured) cell.classList.add(delta > 0 ? "grew" : "shrank");
  return cell;
}

function fillTable(table, columns, changes, headingOf) {
  const header = element("tr");
  for (const column of columns) {
    header.appendChild(headingOf(column)).classList.toggle("number", column.key !== "name");
  }
  const rows = document.createDocumentFragment();
  for (const change of changes) {
    rows.appendChild(element("tr")).append(...columns.map(({ cell }) => cell(change, table)));
  }
  table.tHead.replaceChildren(header);
  table.tBodies[0].replaceChildren(rows);
}

function compareValues(a, b) {
  if (a === b) return 0;
  return a === null || (b !== null && a < b) ? -1 : 1;
}

function drawChanged(pair) {
  // Exact work names the causes, and samples beside them would only mislead.
  byId("changed-panel").hidden = pair.isSingle || pair.isExact;
  if (pair.isSingle || pair.isExact) return;
  const changes = [...pair.changes.values()].filter((change) => change.hasSelfTime);
  const size = (change) => Math.abs(change.delta);
  changes.sort((a, b) => a.isNoise - b.isNoise || size(b) - size(a) || compareValues(a.name, b.name));
  const shown = changes.slice(0, MOST_CHANGED_ROWS);
  const columns = columnsOf(pair).filter(({ key }) => !key.startsWith("total"));
  fillTable(byId("changed"), columns, shown, ({ label }) => element("th", label));
  byId("changed-note").textContent = shown.some((change) => change.isNoise) ? NOISE_LEGEND : "";
}

function chosenOrder(columns) {
  const orderOf = (sort) => ({
    column: columns.find(({ key }) => key === sort.replace(/^-/, "")),
    isDescending: sort.startsWith("-"),
  });
  return orderOf(view.sort).column ? orderOf(view.sort) : orderOf(viewDefaults.sort);
}

function sortingHeading(column, order) {
  const heading = element("th");
  const isSorted = column === order.column;
  if (isSorted) heading.ariaSort = order.isDescending ? "descending" : "ascending";
  const willDescend = isSorted ? !order.isDescending : column.key !== "name";
  const sort = () => changeView({ sort: (willDescend ? "-" : "") + column.key });
  heading.append(button(column.label, `sort ${column.key}`, sort));
  return heading;
}

function lengthNote(listed) {
  if (listed === 0) return ["No function matches the search."];
  if (listed <= MOST_TABLE_ROWS) return [];
  const isWhole = view["all-rows"];
  const count = listed.toLocaleString("en");
  const toggle = () => changeView({ "all-rows": !isWhole });
  return [
    isWhole ? `All ${count} are listed. ` : `Only the first ${MOST_TABLE_ROWS} of ${count} are listed. `,
    button(isWhole ? `List the first ${MOST_TABLE_ROWS}` : "List all", "all-rows", toggle),
    " ",
  ];
}

let lastListed = null;

function drawAllFunctions(pair) {
  const columns = columnsOf(pair);
  const order = chosenOrder(columns);
  const search = searchedText();
  const changes = [...pair.changes.values()].filter(({ name }) => !search || matchesSearch(name));
  const direction = order.isDescending ? -1 : 1;
  changes.sort((a, b) => direction * compareValues(order.column.value(a), order.column.value(b)));
  const shown = view["all-rows"] ? changes : changes.slice(0, MOST_TABLE_ROWS);
  fillTable(byId("functions"), columns, shown, (column) => sortingHeading(column, order));
  // Another order or search is a new list, which is read from its top.
  if (lastListed?.sort !== view.sort || lastListed.search !== search) {
    if (search) byId("functions-panel").setAttribute("open", "");
    byId("functions-box").scrollTop = 0;
  }
  lastListed = { sort: view.sort, search };
  const hasNoise = !pair.isSingle && shown.some((change) => change.isNoise);
  byId("functions-title").textContent = search ? `Functions that match “${search}”` : "All functions";
  byId("functions-note").replaceChildren(...lengthNote(changes.length), hasNoise ? NOISE_LEGEND : "");
  if (shown.some((change) => change.isShifted)) {
    byId("functions-note").append(" A change without colour has shifted: the work there did not change that way.");
  }
}

addPanel(drawChanged);
addPanel(drawAllFunctions);
