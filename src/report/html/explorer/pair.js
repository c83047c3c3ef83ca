// The two profiles that are compared, and how each function changed. The arithmetic is that of
// src/profile/compare.rs, and a browser test holds the two equal.

const NOISE_IN_STANDARD_ERRORS = 3;

addViewKey("before", profiles[data.first].title);
addViewKey("after", profiles[data.second].title);

const explainedPairs = embedded("causes");
let lastPair = null;

function chosenPair() {
  const titled = (title) => profiles.find((profile) => profile.title === title);
  const [before, after] = ["before", "after"].map(
    (key) => titled(view[key]) ?? titled(viewDefaults[key]),
  );
  if (lastPair?.before !== before || lastPair.after !== after) lastPair = pairOf(before, after);
  return lastPair;
}

// `unit` is "ms" if both profiles know their time, else "%". `changes` has an entry for each
// function's name. `sides` is what a flamegraph draws: one side if both profiles are the same.
function pairOf(before, after) {
  const isTimed = before.seconds !== null && after.seconds !== null;
  const isSingle = before === after;
  // A table has no callers, so stacks can be set beside it only by their leaves.
  const isFlat = before.stacks === null || after.stacks === null;
  const renamed = spellings(before, after);
  const both = [before, after].map((profile, side) => ({
    profile,
    perPercent: isTimed ? 10 * profile.seconds : 1,
    rename: (name) => (side === 1 && renamed.get(name)) || name,
  }));
  const [from, to] = [before, after].map((profile) => profiles.indexOf(profile));
  const explained = explainedPairs.find((found) => found.before === from && found.after === to);
  // A pair that was not explained has no known cause, and so no colour.
  const { causes, is_exact: isExact } = explained ?? { causes: [], is_exact: false };
  return {
    before,
    after,
    isSingle,
    isFlat,
    both,
    causes,
    isExact,
    isExplained: explained !== undefined,
    unit: isTimed ? "ms" : "%",
    changes: changesOf(both, isExact ? causes : null),
    sides: both.slice(0, isSingle ? 1 : 2).map((side) => drawnSide(side, isFlat)),
  };
}

function drawnSide({ profile, perPercent, rename }, isFlat) {
  const leaf = ({ name, self }) => ({ frames: [name], weight: self });
  const inPercent = isFlat ? functionsOf(profile).map(leaf) : stacksOf(profile);
  const stacks = inPercent.map(({ frames, weight }) => ({
    frames: frames.map(rename),
    weight: weight * perPercent,
  }));
  return { title: profile.title, stacks };
}

// In a change, `self` and `total` hold the amounts before and after. A total may be null.
// With exact `causes`, time that changed in any other function has only shifted.
function changesOf(both, causes) {
  const percents = new Map();
  const noTotals = () => both.map(({ profile }) => (profile.stacks === null ? null : 0));
  both.forEach(({ profile, rename }, side) => {
    for (const found of functionsOf(profile)) {
      const name = rename(found.name);
      if (!percents.has(name)) percents.set(name, { self: [0, 0], total: noTotals(), errors: [0, 0] });
      const { self, total, errors } = percents.get(name);
      errors[side] = found.layoutError;
      self[side] += found.self;
      if (found.total !== null) total[side] = Math.max(total[side], found.total, self[side]);
    }
  });
  const changes = new Map();
  for (const [name, percent] of percents) {
    const change = changeOf(name, percent, both);
    const isItsCause = (cause) =>
      [cause.function, ...cause.callees].includes(routineOf(name)) && cause.is_more_work === change.delta > 0;
    change.isShifted = change.isColoured && causes !== null && !causes.some(isItsCause);
    change.isColoured &&= !change.isShifted;
    changes.set(name, change);
  }
  return changes;
}

function changeOf(name, percent, both) {
  const amount = (share, side) => (share === null ? null : share * both[side].perPercent);
  const self = percent.self.map(amount);
  const delta = self[1] - self[0];
  const variances = both.map((side, at) => samplingVariance(percent.self[at], percent.errors?.[at] ?? 0, side));
  const noise = NOISE_IN_STANDARD_ERRORS * Math.sqrt(variances[0] + variances[1]);
  const isNoise = !variances.includes(null) && Math.abs(delta) <= noise;
  // A table may be cut short, so a function that it lacks may only be small.
  const isUnlisted = both.some(({ profile }, side) => profile.stacks === null && self[side] === 0);
  return {
    name,
    self,
    total: percent.total.map(amount),
    delta,
    hasSelfTime: self[0] > 0 || self[1] > 0,
    isNoise,
    isShifted: false,
    isColoured: delta !== 0 && !isNoise && !isUnlisted,
  };
}

// That between layouts, but no less than the binomial one. The share counts as at least one sample,
// so that zero is not certain.
function samplingVariance(percent, layoutError, { profile, perPercent }) {
  if (profile.samples === null) return null;
  const share = Math.min(Math.max(percent / 100, 1 / Math.max(profile.samples, 1)), 1);
  return perPercent ** 2 * Math.max((1e4 * share * (1 - share)) / profile.samples, layoutError ** 2);
}
