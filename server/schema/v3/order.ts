import type { QueueNode, Root, Tree } from "./internals.js";

/** Each tree's place in an order that has every tree after all of its parents. */
function ranksUnder(top: Tree): Map<Tree, number> {
  const ranks = new Map<Tree, number>();
  let rank = 0;
  const visit = (tree: Tree): void => {
    if (ranks.has(tree)) return;
    ranks.set(tree, 0);
    tree.forEachChild(visit);
    ranks.set(tree, rank--);
  };
  visit(top);
  return ranks;
}

/**
 * Attaching lists a shared child after its first parent. Once the game took it out of that one, a joiner
 * would be sent its fields before any way to it.
 */
export function listParentsFirst(root: Root, top: Tree): void {
  const ranks = ranksUnder(top);
  const byRank = (a: Tree, b: Tree): number => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0);
  for (const name of ["allChanges", "allFilteredChanges"] as const) {
    const queue = root[name];
    if (Array.isArray(queue)) {
      queue.sort(byRank).forEach((tree, i) => {
        const all = tree[name];
        if (all?.queueRootIndex !== undefined) all.queueRootIndex = i;
      });
      continue;
    }
    const nodes: QueueNode[] = [];
    for (let node = queue.next; node; node = node.next) nodes.push(node);
    nodes.sort((a, b) => byRank(a.changeTree, b.changeTree));
    nodes.forEach((node, position) =>
      Object.assign(node, { position, prev: nodes[position - 1], next: nodes[position + 1] }),
    );
    Object.assign(queue, { next: nodes[0], tail: nodes.at(-1) });
  }
}
