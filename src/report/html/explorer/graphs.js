// The panel with the flamegraphs of the chosen pair.

// Full colour takes a change of at least this share of the slower profile, so that a small change
// does not look large.
const LEAST_FULL_COLOUR = 0.05;
// From this strength on, an arrow says what the colour says.
const ARROW_FROM = 0.15;

addViewKey("zoom", []);
addViewKey("difference", true);
addViewKey("own-scale", false);

// A frame is coloured only for its part in a change that the tables do not mark as noise.
function paintByChange({ changes, sides }) {
  let full = LEAST_FULL_COLOUR * Math.max(...frameTree(sides).total);
  for (const change of changes.values()) {
    if (change.isColoured) full = Math.max(full, Math.abs(change.delta));
  }
  return (box, node) => {
    const change = changes.get(node.name);
    const delta = node.self[1] - node.self[0];
    if (change?.isNoise && delta !== 0) box.title += " (within sampling noise)";
    if (!change?.isColoured || Math.sign(delta) !== Math.sign(change.delta)) return;
    const strength = Math.sqrt(Math.min(Math.abs(delta) / full, 1));
    const movement = delta > 0 ? "grew" : "shrank";
    box.classList.add(movement);
    box.style.background = `color-mix(in srgb, var(--${movement}) ${100 * strength}%, var(--frame))`;
    if (strength >= ARROW_FROM) box.prepend(delta > 0 ? "▲ " : "▼ ");
  };
}

function graphLegend(pair) {
  const legend = ["Width is total time, and each function stands above those that it calls. "];
  if (pair.isSingle || !view.difference) {
    return [...legend, "Colours only tell functions apart."];
  }
  legend.push(
    `Colour is the change in ${pair.unit === "%" ? "the share of " : ""}self time: `,
    element("span", "▲ more", "swatch grew"),
    " or ",
    element("span", "▼ less", "swatch shrank"),
    ` in “${pair.after.title}”. Grey frames show no clear change.`,
  );
  return legend;
}

for (const key of ["difference", "own-scale"]) {
  byId(key).onchange = () => changeView({ [key]: inputById(key).checked });
}

addPanel((pair) => {
  for (const key of ["difference", "own-scale"]) inputById(key).checked = view[key];
  byId("graph-options").hidden = pair.isSingle;
  byId("legend").replaceChildren(...graphLegend(pair));
  drawFlamegraphs(byId("graphs"), pair.sides, {
    unit: pair.unit,
    zoomKey: "zoom",
    paint: view.difference && !pair.isSingle ? paintByChange(pair) : paintByName,
    hasOwnScale: view["own-scale"],
  });
});
