import type { Nodes } from "../../shared/world/mismatch.js";
import { ROOT, Ref, type Value, type World } from "../../shared/world/node.js";
import type { GivenIds } from "../graph/tracker-table.js";
import { LiveRef, type LiveNodes } from "./live-nodes.js";

/** Gives each live object the id of the node that lies at its place in a recorded world, which it equals. */
export function idsIn(world: World, live: LiveNodes, firstFreeId: number): GivenIds {
  const byObject = new Map<unknown, number>();
  const paired = new Map([[ROOT.id, ROOT.id]]);
  const pair = (recorded: Value, here: Value): void => {
    if (!(recorded instanceof Ref && here instanceof LiveRef)) return;
    if (paired.has(recorded.id) || byObject.has(here.object)) return;
    const [was, is] = [world.get(recorded.id)?.type, here.adapter.type];
    // A function that only stands in for the recorded one must not pass for it at an earlier tick.
    if (was?.kind !== is.kind || was.source !== is.source) return;
    paired.set(recorded.id, here.id);
    byObject.set(here.object, recorded.id);
  };
  for (const [id, liveId] of paired) {
    const [was, is] = [(world as Nodes).get(id), live.get(liveId)];
    if (!was || !is || was.type.kind === "typed") continue;
    const positions = new Map(is.keys.map((key, i) => [key, i]));
    (was.values as Value[]).forEach((value, i) => {
      const key = was.keys[i];
      const at = was.keys.length === 0 || key instanceof Ref ? i : positions.get(key);
      if (at === undefined) return;
      pair(key, is.keys[at]);
      pair(value, is.values[at] as Value);
    });
  }
  return { byObject, next: Math.max(firstFreeId, firstIdAfter(world)) };
}

export function firstIdAfter(nodes: ReadonlyMap<number, unknown>): number {
  let highest = 0;
  for (const id of nodes.keys()) highest = Math.max(highest, id);
  return highest + 1;
}
