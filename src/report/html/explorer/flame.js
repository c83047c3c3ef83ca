// Draws flamegraphs for any panel.

const ROW_HEIGHT = 20;
const NARROWEST_PERCENT = 0.15;
const MOST_PATH_STEPS = 6;
const HOW_TO_ZOOM = "Click a frame to zoom in and see its calls and lines. The arrow keys move among frames, and Tab leaves them.";

// Fills `container` with one graph for each side, which zoom together and mark the search.
//
//   sides        [{ title, stacks: [{ frames: [name, ...], weight }] }], with the root frame first.
//                Pass the same array again, and its tree is not built again.
//   unit         Of the weights: "ms" or "%".
//   zoomKey      The view's key that holds the zoom, added with `addViewKey(key, [])`.
//   paint        Optional. Colours a frame, given its button and its FrameNode.
//   hasOwnScale  Optional. Each graph fills its width; otherwise the faster side is narrower.
//   isMerged     Optional. Only the last side is drawn, with the figures of the two before it.
function drawFlamegraphs(container, sides, options) {
  const top = frameTree(sides).descend(view[options.zoomKey]);
  const hint = element("p", HOW_TO_ZOOM, "hint note");
  const drawing = { paint: paintByName, hasOwnScale: false, isMerged: false, ...options, top, hint };
  const figures = element("div", "", "flames");
  const captions = sides.map(({ title }, side) => flameCaption(title, side, drawing));
  sides.forEach(({ title }, side) => {
    if (drawing.isMerged && side < 2) return;
    const caption = drawing.isMerged ? captions.slice(0, 2).join(" → ") : captions[side];
    const figure = figures.appendChild(element("figure"));
    figure.append(element("figcaption", caption), flame(title, side, drawing));
  });
  container.replaceChildren(zoomPath(drawing), figures, hint);
}

// The hue means nothing; it only lets the eye find one function in both graphs.
function paintByName(box, node) {
  let hue = 0;
  for (const letter of node.name) hue = (hue * 31 + letter.codePointAt(0)) % 360;
  box.style.background = `color-mix(in srgb, hsl(${hue} 60% 55%) 28%, var(--frame))`;
}

// The frame takes the place of a function that was chosen in a table.
function zoomTo(node, zoomKey) {
  changeView({ fn: "", line: "", [zoomKey]: node.path });
}

function zoomPath({ top, zoomKey }) {
  const path = element("nav", "", "zoom-path");
  path.ariaLabel = "Zoom";
  const [root, ...below] = top.lineage;
  const shown = [root, ...below.slice(-MOST_PATH_STEPS)];
  for (const node of shown) {
    if (node !== root) path.append(shown.includes(node.parent) ? " › " : " › … › ");
    const step = path.appendChild(button(node.name, `${zoomKey} path ${node.depth}`, () => zoomTo(node, zoomKey)));
    if (node === top) step.ariaCurrent = "location";
  }
  return path;
}

function flameCaption(title, side, { top, unit }) {
  let caption = `${title}: ${withUnit(top.total[side], unit)}`;
  if (searchedText() !== "") {
    caption += `, of which ${withUnit(top.weightMatching(side, matchesSearch), unit)} match`;
  }
  return caption;
}

function flame(title, side, drawing) {
  const { top, hasOwnScale } = drawing;
  const widest = hasOwnScale ? top.total[side] : Math.max(...top.total);
  const widthOf = (node) => (100 * node.total[side]) / widest;
  const graph = element("div", "", "flame");
  graph.role = "group";
  graph.ariaLabel = `Flamegraph of ${title}`;
  if (!(top.total[side] > 0)) return graph;

  const rows = [];
  const boxes = new Map();
  for (let row = [{ node: top, left: 0 }]; row.length > 0; row = rowBelow(row, widthOf)) {
    for (const { node, left } of row) {
      const box = graph.appendChild(frameBox(node, side, drawing));
      box.style.left = left + "%";
      box.style.width = widthOf(node) + "%";
      box.style.top = rows.length * ROW_HEIGHT + "px";
      boxes.set(node, box);
    }
    rows.push(row.map(({ node }) => node));
  }
  graph.style.height = rows.length * ROW_HEIGHT + "px";
  moveByArrowKeys(graph, rows, boxes);
  return graph;
}

function rowBelow(row, widthOf) {
  const below = [];
  for (let { node, left } of row) {
    for (const child of node.children) {
      if (widthOf(child) >= NARROWEST_PERCENT) below.push({ node: child, left });
      left += widthOf(child);
    }
  }
  return below;
}

function frameBox(node, side, { unit, zoomKey, paint, hint }) {
  const box = button(node.name, `${zoomKey} ${side} ${node.depth} ${node.name}`, () => zoomTo(node, zoomKey));
  const amounts = (sides) => sides.slice(0, 2).map((amount) => withUnit(amount, unit)).join(" → ");
  box.title = `${node.name}: total ${amounts(node.total)}, self ${amounts(node.self)}`;
  box.onmouseenter = box.onfocus = () => (hint.textContent = box.title);
  if (node.parent) {
    box.classList.toggle("match", matchesSearch(node.name));
    box.classList.toggle("chosen", node.name === view.fn);
    paint(box, node);
  }
  return box;
}

// A graph is one stop for the Tab key, however many frames it has.
function moveByArrowKeys(graph, rows, boxes) {
  let current = rows[0][0];
  for (const [node, box] of boxes) {
    box.tabIndex = node === current ? 0 : -1;
    box.addEventListener("focus", () => {
      boxes.get(current).tabIndex = -1;
      box.tabIndex = 0;
      current = node;
    });
  }
  graph.onkeydown = (event) => {
    const row = rows[current.depth - rows[0][0].depth];
    const targets = {
      ArrowUp: current.parent,
      ArrowDown: current.children.find((child) => boxes.has(child)),
      ArrowLeft: row[row.indexOf(current) - 1],
      ArrowRight: row[row.indexOf(current) + 1],
    };
    // With Alt, an arrow is the browser's Back or Forward.
    if (!(event.key in targets) || event.altKey || event.metaKey) return;
    event.preventDefault();
    boxes.get(targets[event.key])?.focus();
  };
}
