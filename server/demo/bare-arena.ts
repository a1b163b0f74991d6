import type { Match } from "doover";
import { arenaMatch } from "./phases.js";
import { ArenaRoom } from "./room.js";

/** The same game with no DoOver at all, as the control in benchmarks and tests. */
export class BareArena extends ArenaRoom {
  seed = 1;
  elapsedMs = 0;

  override step(dt: number): void {
    this.elapsedMs += dt * 1000;
    this.match.advance(dt * 1000);
    super.step(dt);
  }

  createMatch(): Match {
    return arenaMatch(this);
  }

  now(): number {
    return this.elapsedMs;
  }

  /** A Lehmer generator: plenty for bots. */
  random(): number {
    this.seed = (this.seed * 48_271) % 2_147_483_647;
    return this.seed / 2_147_483_647;
  }

  mark(_label: string): void {}

  event(_name: string, _data: object): void {}
}
