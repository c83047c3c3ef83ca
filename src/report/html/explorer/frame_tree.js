// One call tree for all sides, so that a frame knows its weight on the other. A node's children are
// made when they are first asked for, since most of a large profile is too narrow to draw.

class FrameNode {
  // `stacks` holds, for each side, the stacks that pass through this node.
  constructor(name, parent, stacks) {
    this.name = name;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.stacks = stacks;
    this.total = stacks.map(weightOf);
    const endsHere = ({ frames }) => frames.length === this.depth;
    this.self = stacks.map((side) => weightOf(side.filter(endsHere)));
  }

  // In the order of their names.
  get children() {
    if (this.madeChildren) return this.madeChildren;
    const byName = new Map();
    this.stacks.forEach((stacks, side) => {
      for (const stack of stacks) {
        const name = stack.frames[this.depth];
        if (name === undefined) continue;
        if (!byName.has(name)) byName.set(name, this.stacks.map(() => []));
        byName.get(name)[side].push(stack);
      }
    });
    const names = [...byName.keys()].sort();
    this.madeChildren = names.map((name) => new FrameNode(name, this, byName.get(name)));
    return this.madeChildren;
  }

  // The nodes from the root to this one.
  get lineage() {
    /** @type {FrameNode[]} */
    const nodes = [this];
    while (nodes.at(-1).parent) nodes.push(nodes.at(-1).parent);
    return nodes.reverse();
  }

  get path() {
    return this.lineage.slice(1).map((node) => node.name);
  }

  // Follows a path for as long as the tree has it.
  descend(path) {
    /** @type {FrameNode} */
    let node = this;
    for (const name of path) {
      const child = node.children.find((found) => found.name === name);
      if (!child) break;
      node = child;
    }
    return node;
  }

  // The weight of the stacks that have a matching frame at this node or below it.
  weightMatching(side, matches) {
    const from = Math.max(this.depth - 1, 0);
    return weightOf(this.stacks[side].filter(({ frames }) => frames.slice(from).some(matches)));
  }
}

function weightOf(stacks) {
  return stacks.reduce((sum, stack) => sum + stack.weight, 0);
}

const treesBySides = new WeakMap();

function frameTree(sides) {
  if (!treesBySides.has(sides)) {
    const stacks = sides.map((side) => side.stacks);
    treesBySides.set(sides, new FrameNode("whole profile", null, stacks));
  }
  return treesBySides.get(sides);
}
