import { SERVER } from "../../control/caller.js";
import type { MatchPort } from "../../control/match-port.js";
import type { Gateway } from "../../gateway/gateway.js";
import { onWallClock } from "../../time/globals.js";

interface Countdown {
  leftMs: number;
  expire(): void;
  running?: { since: number; timer: NodeJS.Timeout };
}

/** Counts down the time that each dropped player has to reconnect. It stands still while the match waits. */
export class HoldTimers {
  private readonly countdowns = new Set<Countdown>();

  constructor(
    private readonly gateway: Pick<Gateway<never>, "anyoneMay" | "anyoneHere">,
    private readonly match: MatchPort,
  ) {
    match.reporter.on("status", () => this.update());
  }

  /** Only a pause that will end counts: by itself, by the server, or by someone who is here. An absent host must not hold up the rest for ever. */
  get standStill(): boolean {
    const { match, gateway } = this;
    if (!match.frozen) return false;
    const { state, pauseEndsInMs, resumeInMs, referee, pausedBy } = match.status();
    if (pauseEndsInMs !== undefined || resumeInMs !== null || referee !== undefined) return true;
    if (pausedBy === SERVER && gateway.anyoneHere) return true;
    return gateway.anyoneMay(
      state === "paused" ? ["resume", "ready"] : ["commit", "cancel", "vote"],
    );
  }

  /** Returns what cancels it. */
  start(seconds: number, expire: () => void): () => void {
    const countdown: Countdown = { leftMs: seconds * 1000, expire };
    this.countdowns.add(countdown);
    this.update();
    return () => {
      clearTimeout(countdown.running?.timer);
      this.countdowns.delete(countdown);
    };
  }

  /** Call it whenever someone has come or gone. */
  update(): void {
    if (this.countdowns.size === 0) return;
    const { standStill } = this;
    onWallClock(() => {
      for (const countdown of this.countdowns) {
        const { running, leftMs, expire } = countdown;
        if (!standStill)
          countdown.running ??= { since: performance.now(), timer: setTimeout(expire, leftMs) };
        else if (running) {
          clearTimeout(running.timer);
          countdown.leftMs -= performance.now() - running.since;
          countdown.running = undefined;
        }
      }
    });
  }
}
