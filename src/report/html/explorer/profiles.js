// The profiles that data.rs packed into the page.

const data = embedded("data");
const profiles = data.profiles;

const routines = new Map(data.routines);

// The name that counts have for a function: `memset` for any version of it.
const routineOf = (name) => routines.get(name) ?? name;

// Each as `{ name, self, total, layoutError }`, in percent, with the largest self share first.
function functionsOf(profile) {
  return profile.functions.map(([frame, self, total, layoutError]) => ({
    name: data.names[frame],
    self,
    total,
    layoutError,
  }));
}

// Each as `{ frames, weight }`: names with the root first, and a percentage.
// `holder` is a profile or its `work`.
function stacksOf(holder) {
  let frames = [];
  return holder.stacks.map(([shared, further, weight]) => {
    frames = frames.slice(0, shared).concat(further.map((frame) => data.names[frame]));
    return { frames, weight };
  });
}

// `before`'s spelling for each function that `after` knows by another name, as `compare` matches
// them.
function spellings(before, after) {
  const [inBefore, inAfter] = [before, after].map(
    (profile) => new Set(profile.functions.map(([frame]) => frame)),
  );
  const renamed = new Map();
  for (const alike of data.spellings) {
    const spelling = [...inBefore].find((frame) => alike.includes(frame) && !inAfter.has(frame));
    if (spelling === undefined) continue;
    for (const frame of alike.filter((frame) => !inBefore.has(frame))) {
      renamed.set(data.names[frame], data.names[spelling]);
    }
  }
  return renamed;
}
