import { DoOverError, messageOf } from "../../shared/errors.js";
import type { Catalog, Stored } from "./catalog.js";

/** When a store deletes old tapes. A tape in progress is never deleted. */
export interface Retention {
  /** Delete a tape this many days after its last write. */
  maxAgeDays?: number;
  /** Delete the oldest tapes until the rest take no more than this. */
  maxBytes?: number;
}

/** A writer touches its tape this often, so that other processes can tell a pause from a crash. */
export const HEARTBEAT_MS = 60_000;
/** A tape that nothing has touched for this long has no writer. */
export const ORPHANED_AFTER_MS = 10 * HEARTBEAT_MS;

const DAY_MS = 86_400_000;

function checkRetention(retention: Retention): void {
  if (typeof retention !== "object" || retention === null) {
    const message = `retention is ${String(retention)}. Give { maxAgeDays, maxBytes }, or either.`;
    throw new DoOverError("bad_option", message);
  }
  for (const [name, value] of Object.entries(retention)) {
    if (name !== "maxAgeDays" && name !== "maxBytes") {
      const message = `retention has no option "${name}". It takes maxAgeDays and maxBytes.`;
      throw new DoOverError("bad_option", message);
    }
    if (value !== undefined && !(typeof value === "number" && value > 0)) {
      const message = `retention.${name} is ${String(value)}. Give a number above 0.`;
      throw new DoOverError("bad_option", message);
    }
  }
}

interface Prunable {
  catalog: Catalog;
  find(): Promise<Stored[]>;
  remove(id: string): Promise<void>;
}

/** Applies a store's retention, one pass at a time. */
export class Pruner {
  private turn: Promise<unknown> = Promise.resolve();
  private waiting: Promise<string[]> | undefined;

  constructor(
    private readonly retention: Retention | undefined,
    private readonly store: Prunable,
  ) {
    if (retention !== undefined) checkRetention(retention);
  }

  /** Resolves with the ids that it deleted. Calls that pile up share one pass. */
  prune(): Promise<string[]> {
    this.waiting ??= this.turn.then(() => {
      this.waiting = undefined;
      return this.pass();
    });
    this.turn = this.waiting.catch(() => undefined);
    return this.waiting;
  }

  /** Prunes in the background, where a failure must not reach the tape that set it off. */
  soon(): void {
    this.prune().catch((error: unknown) => {
      process.emitWarning(`DoOver cannot delete old tapes: ${messageOf(error)}`);
    });
  }

  private async pass(): Promise<string[]> {
    if (!this.retention) return [];
    const { maxAgeDays = Infinity, maxBytes = Infinity } = this.retention;
    const found = await this.store.find();
    const ids = new Set((await this.store.catalog.list(found)).map((tape) => tape.id));
    const tapes = found.filter(({ id }) => ids.has(id)).sort((a, b) => a.writtenAt - b.writtenAt);
    let bytes = tapes.reduce((sum, tape) => sum + tape.bytes, 0);
    const removed: string[] = [];
    for (const tape of tapes) {
      const expired = Date.now() - tape.writtenAt > maxAgeDays * DAY_MS;
      if (tape.inProgress || !(expired || bytes > maxBytes)) continue;
      await this.store.remove(tape.id);
      bytes -= tape.bytes;
      removed.push(tape.id);
    }
    return removed;
  }
}
