import type { ArenaData, Point } from "../../shared/demo/arena.js";

/** A longer move between two patches is a respawn, which must not slide. */
const LONGEST_MOVE = 70;

/** The state a `share` of the way between two patches, for screens faster than the server. */
export function blend(from: ArenaData, to: ArenaData, share: number): ArenaData {
  const mix = (a: number, b: number): number => a + (b - a) * share;
  const slide = <Thing extends Point>(
    before: Record<string, Thing>,
    after: Record<string, Thing>,
  ): Record<string, Thing> =>
    Object.fromEntries(
      Object.entries(after).map(([key, thing]) => {
        const old = before[key];
        const near = old && Math.hypot(old.x - thing.x, old.y - thing.y) < LONGEST_MOVE;
        return [key, near ? { ...thing, x: mix(old.x, thing.x), y: mix(old.y, thing.y) } : thing];
      }),
    );
  const [fighters, shots] = [slide(from.fighters, to.fighters), slide(from.shots, to.shots)];
  return { ...to, now: mix(from.now, to.now), fighters, shots };
}
