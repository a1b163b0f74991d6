import type { TapeEvent } from "doover/tape";
import { messageOf } from "../../../shared/errors.js";
import type { ViewerModel } from "./model.js";
import { plural } from "./values.js";

const MOST_EVENTS = 50_000;
/** Someone who has just moved is likely to again, and should not wait behind this reading. */
const CALM_MS = 250;

/** The shown take's events, read piece by piece behind the picture. Damage costs only its piece. */
export class EventLog {
  events: TapeEvent[] = [];
  reading = false;
  private movedAt = -Infinity;

  constructor(private readonly model: ViewerModel) {
    model.on("take", () => void this.read());
    model.player.on("tick", () => {
      if (model.player.status === "paused") this.movedAt = performance.now();
    });
  }

  private get inTheWay(): boolean {
    return this.model.player.loading || performance.now() - this.movedAt < CALM_MS;
  }

  private async read(): Promise<void> {
    const { model } = this;
    const { tape, signal, player, range } = model;
    const [first, last] = range;
    const { take } = player;
    const piece = Math.max(500, Math.ceil((last - first) / 200));
    const events: TapeEvent[] = (this.events = []);
    this.reading = true;
    model.say("events");
    for (let fromTick = first; tape && fromTick <= last; fromTick += piece) {
      model.emit("events");
      do await new Promise((resolve) => setTimeout(resolve, 10));
      while (this.inTheWay && !signal.aborted);
      const toTick = Math.min(last, fromTick + piece - 1);
      const limit = MOST_EVENTS - events.length;
      const found = await tape.events({ fromTick, toTick, take, limit }).catch((error: unknown) => {
        const lead = `The events of ticks ${fromTick} to ${toTick} cannot be read.`;
        if (!signal.aborted) model.say("events", `${lead} ${messageOf(error)}`);
        return [];
      });
      if (signal.aborted) return;
      for (const event of found) events.push(event);
      if (events.length < MOST_EVENTS) continue;
      const lead = `Only the first ${plural(MOST_EVENTS, "event")} are listed.`;
      model.say("events", `${lead} The Tick tab shows those of any tick.`);
      break;
    }
    this.reading = false;
    model.emit("events");
  }
}
