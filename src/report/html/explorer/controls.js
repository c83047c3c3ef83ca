// The selectors and the search, and what must be known about the chosen pair.

addViewKey("search", "", () => byId("explorer-title"));
// The function whose name was clicked in a table, and the line of it that a cause or lead names.
addViewKey("fn", "", () => functionTitle());
addViewKey("line", "");

// The function that was clicked last, in a table or as a frame.
function chosenFunction() {
  const key = lastChosen(["fn", "zoom", "stretch-zoom"]);
  return key === undefined ? "" : [view[key]].flat().at(-1);
}

// A name that is pasted, or that a phone completes, often ends in a space.
const searchedText = () => view.search.trim();

function matchesSearch(name) {
  return searchedText() !== "" && name.toLowerCase().includes(searchedText().toLowerCase());
}

function pairNotes({ before, after, isSingle, isFlat, isExplained, unit }) {
  const notes = [...new Set([before.caveat, after.caveat])].filter((caveat) => caveat !== null);
  if (isSingle) return notes;
  const isOfPair = (found) => found.against === before.title && found.variant === after.title;
  const verdict = data.verdicts.find(isOfPair);
  if (verdict) notes.unshift(verdict.sentence);
  if (!isExplained) notes.push("For the causes between these two, use spgbench compare.");
  if (before.is_counted && after.is_counted) return notes;
  if (unit === "%") {
    notes.push("The time behind the shares is unknown, and a share can rise while its time falls.");
  }
  if (before.samples === null || after.samples === null) {
    notes.push("The number of samples is unknown, so noise cannot be told from change.");
  }
  if (isFlat) {
    notes.push(
      "A table has no stacks, so the graph shows self time alone. It may also be cut short, " +
        "so a function that it lacks gets no colour.",
    );
  }
  return notes;
}

for (const key of ["before", "after"]) {
  for (const { title } of profiles) selectById(key).add(new Option(title, title));
  byId(key).onchange = () => changeView({ [key]: selectById(key).value });
  byId(key).parentElement.hidden = profiles.length === 1;
}

// One search is one step back, however many letters it has.
byId("search").oninput = () => {
  const search = inputById("search").value;
  changeView({ search }, { amends: view.search !== "" && search !== "" });
};

addPanel((pair) => {
  selectById("before").value = pair.before.title;
  selectById("after").value = pair.after.title;
  if (inputById("search").value !== view.search) inputById("search").value = view.search;
  byId("pair-notes").textContent = pairNotes(pair).join(" ");
});
