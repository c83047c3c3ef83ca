// Two profiles as one tree, and which of its frames get a colour. The rules are those of
// src/report/difference.rs, and a browser test holds the two equal.

const SMALLEST_CHANGE = 1e-3;

function hasInstructions({ before, after }) {
  return Boolean(before.work?.stacks && after.work?.stacks) && before.work.rows === after.work.rows;
}

// The sides of a pair by time, or in percent of the first one's instructions.
function drawnSides(pair, byInstructions) {
  if (!byInstructions) return pair.sides;
  return pair.both.slice(0, pair.sides.length).map(({ profile }) => {
    const scale = profile.work.instructions / pair.before.work.instructions;
    const stacks = stacksOf(profile.work).map(({ frames, weight }) => ({ frames, weight: weight * scale }));
    return { title: profile.title, stacks };
  });
}

function inverted({ title, stacks }) {
  return { title, stacks: stacks.map((stack) => ({ ...stack, frames: [...stack.frames].reverse() })) };
}

// The innermost cause that a stack runs through.
function causeOf(frames, causes) {
  for (let depth = frames.length - 1; depth >= 0; depth--) {
    const isHere = (cause) =>
      cause.function === routineOf(frames[depth]) &&
      (depth + 1 === frames.length || cause.callees.includes(routineOf(frames[depth + 1])));
    const found = causes.find(isHere);
    if (found) return found;
  }
  return undefined;
}

// A third side, in which each stack is as wide as on its wider side, and knows its cause.
function mergedSide(sides, causes) {
  const merged = new Map();
  sides.forEach(({ stacks }, side) => {
    for (const { frames, weight } of stacks) {
      const key = frames.join("\n");
      if (!merged.has(key)) merged.set(key, { frames, weights: [0, 0] });
      merged.get(key).weights[side] += weight;
    }
  });
  const stacks = [...merged.values()].map(({ frames, weights }) => ({
    frames,
    weight: Math.max(...weights),
    cause: causeOf(frames, causes ?? []),
  }));
  return { title: `the change from ${sides[0].title} to ${sides[1].title}`, stacks };
}

// Returns a function that gives the change which a node's colour shows, or else null.
function changeRule(pair, wholes, byInstructions) {
  const isClear = (amounts) => {
    if (Math.abs(amounts[1] - amounts[0]) < SMALLEST_CHANGE * Math.max(...wholes)) return false;
    const self = amounts.slice(0, 2).map((amount, side) => amount / pair.both[side].perPercent);
    return byInstructions || changeOf("", { self, total: [null, null] }, pair.both).isColoured;
  };
  // A change counts if it is clear, and goes the way of a cause among the node's stacks.
  const counted = (amounts, node) => {
    const change = amounts[1] - amounts[0];
    const hasCause = pair.causes === null || node.stacks[2].some(({ cause }) => cause?.is_more_work === change > 0);
    return hasCause && isClear(amounts) ? change : null;
  };
  const isOneSided = (node) => node.total[0] === 0 || node.total[1] === 0;
  // A callee that came or went is one change with its caller's body, and with the others.
  const replacement = (node) => {
    const parts = node.children.filter(isOneSided);
    return counted([0, 1].map((side) => parts.reduce((sum, part) => sum + part.total[side], node.self[side])), node);
  };
  return (node) => {
    if (!isOneSided(node) || pair.isFlat) return counted(node.total, node);
    const caller = node.lineage.reverse().find((found) => !isOneSided(found));
    const change = replacement(caller);
    if (change !== null) return isClear(node.total) ? change : null;
    // The noise of a caller's body can hide a call that was only added or removed.
    return node.stacks[2].some(({ cause }) => cause?.callees.length === 1) ? counted(node.total, node) : null;
  };
}
