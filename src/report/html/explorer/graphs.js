// The panel with the flamegraph of the chosen pair.

// Full colour takes a change of at least this share of the slower profile, so that a small change
// does not look large.
const LEAST_FULL_COLOUR = 0.05;
// From this strength on, an arrow says what the colour says.
const ARROW_FROM = 0.15;
const GRAPH_SWITCHES = ["difference", "inverted", "own-scale"];

addViewKey("zoom", [], () => byId("explorer-title"));
addViewKey("by", data.prefers_time ? "time" : "instructions");
addViewKey("difference", true);
addViewKey("inverted", false);
addViewKey("own-scale", false);

let lastGraph = null;

// The sides stay the same arrays while the choices do, so that their tree is built once.
function chosenGraph(pair) {
  const byInstructions = hasInstructions(pair) && (view.by !== "time" || pair.before.is_counted);
  const isMerged = view.difference && !pair.isSingle;
  const key = [byInstructions, isMerged, view.inverted].join();
  if (lastGraph?.pair !== pair || lastGraph.key !== key) {
    let sides = drawnSides(pair, byInstructions);
    if (isMerged) sides = [...sides, mergedSide(sides, pair.causes)];
    if (view.inverted) sides = sides.map(inverted);
    lastGraph = { pair, key, sides, byInstructions, isMerged };
  }
  return lastGraph;
}

function paintByChange({ pair, sides, byInstructions }) {
  const root = frameTree(sides);
  const wholes = root.total.slice(0, 2);
  const changeAt = changeRule(pair, wholes, byInstructions);
  const full = Math.max(LEAST_FULL_COLOUR * Math.max(...wholes), Math.abs(wholes[1] - wholes[0]));
  return (box, node) => {
    const change = changeAt(node);
    if (change === null) return;
    const strength = Math.sqrt(Math.min(Math.abs(change) / full, 1));
    const movement = change > 0 ? "grew" : "shrank";
    box.classList.add(movement);
    box.classList.toggle("gone", node.total[1] === 0);
    box.classList.toggle("new", node.total[0] === 0);
    box.style.backgroundColor = `color-mix(in srgb, var(--${movement}) ${100 * strength}%, var(--frame))`;
    if (strength >= ARROW_FROM) box.prepend(change > 0 ? "▲ " : "▼ ");
  };
}

function graphLegend({ pair, byInstructions, isMerged }) {
  const amount = byInstructions ? "instructions" : pair.unit === "%" ? "shares" : "time";
  const order = view.inverted ? "those that call it" : "those that it calls";
  const legend = [`Width is ${amount}, and each function stands above ${order}. `];
  if (!isMerged) return [...legend, "Colours only tell functions apart."];
  return [
    ...legend,
    `Colour is the change in “${pair.after.title}”, callees included: `,
    element("span", "▼ less", "swatch shrank"),
    " or ",
    element("span", "▲ more", "swatch grew"),
    ". A frame that is ",
    element("span", "gone", "gone"),
    " or ",
    element("span", "new", "new"),
    " has the colour of the whole exchange. Grey frames have no clear change with a cause.",
  ];
}

for (const key of GRAPH_SWITCHES) {
  // A path from the other end names other frames.
  const zoom = key === "inverted" ? { zoom: [] } : {};
  byId(key).onchange = () => changeView({ [key]: inputById(key).checked, ...zoom });
}
byId("by").onchange = () => changeView({ by: selectById("by").value });

addPanel((pair) => {
  const graph = chosenGraph(pair);
  for (const key of GRAPH_SWITCHES) inputById(key).checked = view[key];
  selectById("by").value = graph.byInstructions ? "instructions" : "time";
  byId("by").parentElement.hidden = !hasInstructions(pair) || pair.before.is_counted;
  byId("difference").parentElement.hidden = pair.isSingle;
  byId("own-scale").parentElement.hidden = pair.isSingle || graph.isMerged;
  byId("legend").replaceChildren(...graphLegend(graph));
  drawFlamegraphs(byId("graphs"), graph.sides, {
    unit: graph.byInstructions ? "%" : pair.unit,
    zoomKey: "zoom",
    paint: graph.isMerged ? paintByChange(graph) : paintByName,
    hasOwnScale: view["own-scale"],
    isMerged: graph.isMerged,
  });
});
