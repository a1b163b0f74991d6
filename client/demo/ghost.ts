import type { Remote } from "doover/client";
import { GhostPlayer, GhostRecorder } from "doover/tape";
import { FULL_HEALTH, type ArenaData } from "../../shared/demo/arena.js";
import { drawFighter } from "./draw.js";
import type { Pen } from "./pen.js";

const TINT = "#d9ccff";
const AHEAD_MS = 2500;
/** A tab that is left open for days starts afresh. */
const MOST_FRAMES = 100_000;

const newRecorder = (): GhostRecorder => new GhostRecorder({ intervalMs: 60 });

/** Records your fighter by match time and, after a do-over, shows what it did the last time. */
export class PastSelf {
  private recorder = newRecorder();
  private recordedAt = -Infinity;
  private ghost: GhostPlayer | undefined;

  constructor(private readonly remote: Remote) {
    let last = remote.status;
    remote.on("status", (status) => {
      const same = status.tapeId === last.tapeId;
      if (same && status.take === last.take) return;
      const label = `take ${last.take}`;
      const haunts = same && status.take > last.take && this.recorder.size > 0;
      this.ghost = haunts ? new GhostPlayer(this.recorder.finish(), { label }) : undefined;
      if (!haunts) this.recorder = newRecorder();
      this.recordedAt = -Infinity;
      last = status;
    });
  }

  /** Call it with each patch. A scrub is only a look at the past, and is not recorded. */
  record({ now, fighters }: ArenaData): void {
    if (this.remote.frozen || now <= this.recordedAt) return;
    if (this.recorder.size > MOST_FRAMES) this.recorder = newRecorder();
    const me = fighters[this.remote.you];
    this.recorder.record(me?.health > 0 ? { x: me.x, y: me.y, angle: me.aim } : null, now);
    this.recordedAt = now;
  }

  /** Draws the ghost, and a dotted line along where it is about to go. */
  draw(pen: Pen, { now, fighters }: ArenaData): void {
    const { ghost } = this;
    const me = fighters[this.remote.you];
    if (!ghost || !me || this.remote.status.state === "reviewing") return;
    const { visible, position, rotation, label, opacity } = ghost.update({ timeMs: now });
    if (!visible) return;
    const [x, y] = position;
    pen.save();
    pen.beginPath();
    pen.moveTo(x, y);
    for (let aheadMs = 50; aheadMs <= AHEAD_MS; aheadMs += 50) {
      const next = ghost.at("timeMs", now + aheadMs);
      if (!next.visible) break;
      pen.lineTo(next.position[0], next.position[1]);
    }
    Object.assign(pen, { strokeStyle: TINT, lineWidth: 4, lineCap: "round" });
    pen.setLineDash([0, 11]);
    pen.stroke();
    pen.setLineDash([]);
    // Until your paths part, it would only blur your own fighter.
    if (me.health === 0 || Math.hypot(me.x - x, me.y - y) > 6) {
      pen.globalAlpha = opacity;
      const looks = {
        name: label,
        health: FULL_HEALTH,
        power: "",
        hitAt: 0,
        safeUntil: 0,
      } as const;
      drawFighter(pen, { ...me, ...looks, x, y, aim: rotation?.[0] ?? 0 }, now);
    }
    pen.restore();
  }
}
