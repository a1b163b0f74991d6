import { Room, type Client } from "@colyseus/core";
import { t } from "@colyseus/schema";
import { mutate } from "../support/graphs.js";
import type { Random } from "../support/random.js";
import { World, mutateSchema } from "../support/schemas.js";
import { has } from "../support/version.js";

const Table = World.extend({ present: t.map("string") }, "Table");

/**
 * Before Schema 5, a client numbers a set's members itself. One that joins after a member has gone then
 * takes later deletions for those of other members, even with no DoOver. So there the game clears the set.
 */
function remove(set: any, member: unknown) {
  if (has.newest) return set.delete(member);
  // `clear` alone would leave the members to be sent to joiners.
  for (const each of [...set]) set.delete(each);
  set.clear();
}

/** What lies outside the world: the simulation's hand on a game, and what it hears back. */
export class Rig {
  /** Drives the game's next move. */
  random!: Random;
  spare: object[] = [];
  plainMoves = 0;
  /** The slice's value, how long it takes to prepare, and whether its next restore throws. */
  engine = 0;
  prepareMs = 0;
  breaksOnce = false;
  /** Timers that are closures cannot be rebuilt from a tape. */
  closures = false;
  isPlainStill = false;
  onDraw = (_count: number, _value: number): void => undefined;
  onRing = (_wasDue: boolean): void => undefined;
  aroundHook = (change: () => unknown): unknown => change();
}

/** A game that does random things with everything that is meant to rewind. */
export function gameOn(rig: Rig) {
  return class Game extends Room {
    override state: any = new Table({ round: 0 });
    override patchRate = 3_600_000;
    plain = { list: [], map: new Map(), nested: { x: 0.5 } };
    stash: unknown[] = [];
    /** It is replaced at every step. */
    aim = { atMs: 0 };
    draws = 0;
    clockMs = 0;
    /** When each pending timer is due, by its number. */
    alarms = new Map<number, number>();
    nextAlarm = 0;

    get doover() {
      return (this.plugins as any).doover;
    }

    override onCreate() {
      this.doover.slice("engine", {
        capture: () => ({ value: rig.engine }),
        prepare: () =>
          rig.prepareMs ? new Promise((ready) => setTimeout(ready, rig.prepareMs)) : undefined,
        restore({ value }: { value: number }) {
          rig.engine = value;
          if (!rig.breaksOnce) return;
          rig.breaksOnce = false;
          throw new Error("The engine broke.");
        },
      });
      this.onMessage("move", () => this.move());
      this.setTimestep(this.step, 50);
    }

    step = (deltaMs: number) => {
      this.aim = { atMs: (this.clockMs += deltaMs) };
      if (rig.random.chance(0.85)) this.move();
    };

    move() {
      const { random } = rig;
      const { floor, cells, chest, heap } = this.state;
      // A small world keeps steps quick.
      if (floor.length > 4) floor.pop();
      else if (cells.length > 4) cells.pop();
      else if (chest.size > 2) remove(chest, random.pick([...chest]));
      else if (heap.size > 2) remove(heap, random.pick([...heap]));
      else mutateSchema(this.state, this.stash, [...this.clients], random, remove);
      if (this.stash.length > 3) this.stash.shift();
      if (random.chance(0.25)) this.movePlain();
      if (random.chance(0.05)) this.doover.event("moved", { by: [random.next(), new Date(0)] });
      if (random.chance(0.3)) rig.engine = random.next();
      if (random.chance(0.2)) rig.onDraw(this.draws++, this.doover.random());
      if (random.chance(0.1)) this.setAlarm(1 + random.below(1500));
    }

    movePlain() {
      for (let left = 2; left > 0; left--) mutate(this.plain, rig.random, rig.spare);
      if (rig.isPlainStill) this.doover.changed(this.plain);
      rig.plainMoves++;
    }

    setAlarm(delayMs: number) {
      const id = this.nextAlarm++;
      this.alarms.set(id, this.doover.now() + delayMs);
      if (rig.closures && id % 2) this.clock.setTimeout(() => this.ring(id), delayMs);
      else this.doover.after(delayMs, "ring", id);
    }

    ring(id: number) {
      rig.onRing(this.alarms.get(id)! <= this.doover.now());
      this.alarms.delete(id);
    }

    override onJoin({ sessionId }: Client) {
      rig.aroundHook(() => this.state.present.set(sessionId, "here"));
    }

    override onDrop(client: Client) {
      rig.aroundHook(() => this.state.present.set(client.sessionId, "away"));
      this.allowReconnection(client, "manual");
    }

    override onReconnect({ sessionId }: Client) {
      rig.aroundHook(() => this.state.present.set(sessionId, "here"));
    }

    override onLeave({ sessionId }: Client) {
      rig.aroundHook(() => this.state.present.delete(sessionId));
    }
  };
}

export type Game = InstanceType<ReturnType<typeof gameOn>>;
