// Lets the reader choose a range of a timeline, and draws its flamegraph. The timelines
// themselves are drawn by timeline.rs.

// A shorter drag is a click.
const SHORTEST_DRAG_PIXELS = 4;
const timedSamples = new Map(Object.entries(embedded("timed-samples")));

// The variant, and the seconds at which the range begins and ends.
addViewKey("stretch", [], chosenTimeline);
addViewKey("stretch-zoom", [], chosenTimeline);

function chosenTimeline() {
  return allElements(".timeline").find(({ dataset }) => dataset.variant === view.stretch[0]);
}

function chosenRange(variant) {
  const [of, from, to] = [view.stretch[0], Number(view.stretch[1]), Number(view.stretch[2])];
  return of === variant && from < to ? { from, to } : null;
}

function chooseRange(variant, from, to) {
  const times = [from, to].map((seconds) => String(Number(seconds.toFixed(3))));
  changeView({ stretch: [variant, ...times], "stretch-zoom": [] });
}

function stacksBetween(timed, { from, to }) {
  const counts = new Map();
  for (const [milliseconds, stack] of timed.samples) {
    const isWithin = milliseconds >= 1000 * from && milliseconds < 1000 * to;
    if (isWithin) counts.set(stack, (counts.get(stack) ?? 0) + 1);
  }
  return [...counts].map(([stack, count]) => ({
    frames: timed.stacks[stack].map((frame) => timed.names[frame]),
    weight: 1000 * count * timed.sample_seconds,
    count,
  }));
}

function markRange(timeline, stretch) {
  const mark = timeline.querySelector(".stretch");
  mark.hidden = stretch === null;
  if (stretch === null) return;
  const share = (time) => 100 * Math.min(Math.max(time / timeline.dataset.axisSeconds, 0), 1);
  mark.style.left = share(stretch.from) + "%";
  mark.style.right = 100 - share(stretch.to) + "%";
}

function enableChoosing(timeline, variant, { seconds }) {
  for (const phase of timeline.querySelectorAll(".phase")) {
    phase.disabled = false;
    phase.onclick = () => chooseRange(variant, Number(phase.dataset.from), Number(phase.dataset.to));
  }
  const rows = timeline.querySelector(".processes");
  const axis = timeline.querySelector(".overlay");
  const timeAt = ({ clientX }) => {
    const { left, width } = axis.getBoundingClientRect();
    return Math.min(Math.max((timeline.dataset.axisSeconds * (clientX - left)) / width, 0), seconds);
  };
  rows.classList.add("choosable");
  rows.onpointerdown = (down) => {
    const upTo = (event) => {
      const times = [timeAt(down), timeAt(event)];
      return { from: Math.min(...times), to: Math.max(...times) };
    };
    const end = () => {
      rows.onpointermove = rows.onpointerup = rows.onpointercancel = null;
      markRange(timeline, chosenRange(variant));
    };
    rows.setPointerCapture(down.pointerId);
    rows.onpointermove = (move) => markRange(timeline, upTo(move));
    rows.onpointercancel = end;
    rows.onpointerup = (up) => {
      const { from, to } = upTo(up);
      const isDrag = Math.abs(up.clientX - down.clientX) >= SHORTEST_DRAG_PIXELS;
      if (isDrag && from < to) chooseRange(variant, from, to);
      end();
    };
  };
}

function drawRange(timeline, variant, timed) {
  const stretch = chosenRange(variant);
  const [note, graph] = [".stretch-note", ".stretch-graph"].map((part) => timeline.querySelector(part));
  markRange(timeline, stretch);
  graph.replaceChildren();
  if (stretch === null) {
    const all = button("Choose all of it", `all of ${variant}`, () => chooseRange(variant, 0, timed.seconds));
    note.replaceChildren("Drag across the rows, or choose a phase, to see that range's flamegraph. ", all);
    return;
  }
  const stacks = stacksBetween(timed, stretch);
  const samples = stacks.reduce((sum, { count }) => sum + count, 0);
  const title = `${variant} from ${stretch.from} to ${stretch.to} s`;
  const clear = button("Clear", `all of ${variant}`, () => changeView({ stretch: [], "stretch-zoom": [] }));
  const count = samples === 0 ? "No samples were taken in this range." : `Samples in this range: ${samples}.`;
  const gap = timed.lacks_kernel ? "Time in the kernel could not be sampled, and is left out. " : "";
  note.replaceChildren(count, " ", gap, clear);
  if (samples > 0) drawFlamegraphs(graph, [{ title, stacks }], { unit: "ms", zoomKey: "stretch-zoom" });
}

for (const timeline of allElements(".timeline")) {
  const variant = timeline.dataset.variant;
  const timed = timedSamples.get(variant);
  if (timed) enableChoosing(timeline, variant, timed);
  addPanel(({ before, after }) => {
    // A variant without a profile cannot be chosen, so its timeline always shows.
    const canBeChosen = profiles.some(({ title }) => title === variant);
    timeline.hidden = canBeChosen && ![before.title, after.title, view.stretch[0]].includes(variant);
    if (timed) drawRange(timeline, variant, timed);
  });
}
