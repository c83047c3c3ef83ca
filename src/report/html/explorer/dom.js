// Small helpers for every panel. Text reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));
const selectById = (id) => /** @type {HTMLSelectElement} */ (byId(id));
const allElements = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

// The value that the Rust function `embed` wrote under this id. It is empty if there is none.
const embedded = (id) => JSON.parse(byId(id)?.textContent ?? "{}");

function element(tag, text = "", className = "") {
  const created = document.createElement(tag);
  created.textContent = text;
  if (className) created.className = className;
  return created;
}

// After a redraw or Back, the keyboard's focus goes to the new button that has the same `focusKey`.
function button(text, focusKey, onClick) {
  const created = element("button", text);
  created.dataset.focusKey = focusKey;
  created.onclick = () => {
    // Safari does not focus what is clicked.
    created.focus({ preventScroll: true });
    onClick();
  };
  return created;
}

const focusedKey = () => /** @type {HTMLElement} */ (document.activeElement)?.dataset.focusKey;
const byFocusKey = (key) => allElements("[data-focus-key]").find((found) => found.dataset.focusKey === key);

function keepingFocus(redraw) {
  const [focused, key] = [document.activeElement, focusedKey()];
  redraw();
  if (key !== undefined && !focused.isConnected) byFocusKey(key)?.focus({ preventScroll: true });
}

// A figure in "ms" or "%", with the digits that `compare` prints.
function figure(value, unit) {
  const size = Math.abs(value);
  if (unit === "%" || size < 9.995) return value.toFixed(2);
  return value.toFixed(size < 99.95 ? 1 : 0);
}

const withUnit = (value, unit) => figure(value, unit) + (unit === "%" ? "%" : " " + unit);
