// Where the reader is on the page: the scroll, the focus and the open folds. The browser restores
// the scroll of each step of its history. A step's state holds the rest, as `{ openFolds, leftFrom }`,
// and is null for an address that came from outside.

const allFolds = () => [...document.querySelectorAll("details")];

function noteInStep(facts) {
  history.replaceState({ ...history.state, ...facts }, "");
}

function addHistoryStep(address) {
  noteInStep({ leftFrom: focusedKey() });
  history.pushState({ openFolds: history.state.openFolds }, "", address);
}

// `block` is "start", or "nearest" to move the page no more than is needed.
function bringIntoView(target, block) {
  const fold = target.closest("details");
  if (fold) fold.open = true;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block });
}

function namedPlace() {
  return viewPlaces.get(lastChosen([...viewPlaces.keys()]))?.() ?? byId("explorer-title");
}

// A reader who opens a link has not passed the warnings, so they stay in sight until dismissed.
function pinWarnings() {
  const warnings = byId("warnings");
  if (warnings === null || warnings.classList.contains("pinned")) return;
  const makeRoom = () => {
    const height = warnings.classList.contains("pinned") ? warnings.offsetHeight : 0;
    document.documentElement.style.setProperty("--pinned", height + "px");
  };
  if (warnings.querySelector("button") === null) {
    warnings.prepend(button("Dismiss", "dismiss", () => {
      warnings.classList.remove("pinned");
      makeRoom();
      namedPlace().focus({ preventScroll: true });
    }));
    addEventListener("resize", makeRoom);
  }
  warnings.classList.add("pinned");
  makeRoom();
}

function openAddress() {
  noteInStep({});
  if (lastChosen(Object.keys(viewDefaults)) === undefined) return;
  pinWarnings();
  bringIntoView(namedPlace(), "start");
}

// After Back, the focus returns to what was clicked. After Forward, it goes to what the step names.
function returnToStep() {
  const leftFrom = byFocusKey(history.state.leftFrom);
  if (leftFrom) bringIntoView(leftFrom, "nearest");
  else if (!document.activeElement.matches("input, select")) namedPlace().focus({ preventScroll: true });
}

function followLinks() {
  allElements("a[href^='#']").forEach((link, nth) => {
    link.dataset.focusKey = `link ${nth}`;
    link.onclick = (event) => {
      // These open a tab or a window.
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      link.focus({ preventScroll: true });
      goTo(link.getAttribute("href"));
      bringIntoView(namedPlace(), "start");
    };
  });
}

function start() {
  const isNewVisit = history.state === null;
  followLinks();
  followAddress();
  if (isNewVisit) openAddress();
  else allFolds().forEach((fold, nth) => (fold.open = history.state.openFolds?.[nth] ?? fold.open));
  addEventListener("popstate", () => {
    followAddress();
    if (history.state === null) openAddress();
    else returnToStep();
  });
  // The event does not bubble.
  addEventListener("toggle", () => noteInStep({ openFolds: allFolds().map((fold) => fold.open) }), true);
}
