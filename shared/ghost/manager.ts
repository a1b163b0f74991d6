import type { Ghost } from "./ghost.js";
import { GhostPlayer, type GhostClock, type GhostOptions, type GhostPose } from "./player.js";

const TINTS = ["#7dd3fc", "#fca5a5", "#86efac", "#fcd34d", "#c4b5fd", "#f9a8d4"];

/** Runs several ghosts from one clock. */
export class GhostManager {
  private list: GhostPlayer[] = [];
  private added = 0;

  /** `defaults` apply to every ghost that is added. */
  constructor(private readonly defaults: GhostOptions = {}) {}

  get players(): readonly GhostPlayer[] {
    return this.list;
  }

  /** Adds a ghost, in the next of six tints unless it is given one. */
  add(ghost: Ghost, options: GhostOptions = {}): GhostPlayer {
    const tint = options.tint ?? this.defaults.tint ?? TINTS[this.added % TINTS.length];
    const player = new GhostPlayer(ghost, { ...this.defaults, ...options, tint });
    this.added++;
    this.list = [...this.list, player];
    return player;
  }

  remove(player: GhostPlayer): void {
    this.list = this.list.filter((other) => other !== player);
  }

  clear(): void {
    this.list = [];
    this.added = 0;
  }

  /** Sends the free ghosts back to their first frames. */
  restart(): void {
    for (const player of this.list) player.restart();
  }

  /** The poses of the ghosts that are visible now, in the order they were added. */
  update(clock: GhostClock): GhostPose[] {
    return this.list.map((player) => player.update(clock)).filter((pose) => pose.visible);
  }
}
