import { DoOverError, messageOf } from "../../shared/errors.js";
import type { Catalog } from "./catalog/catalog.js";
import { isNoteId } from "./tape-id.js";

/** When a store deletes old tapes. A tape that is in progress, or kept, is never deleted. */
export interface Retention {
  /** Delete a tape this many days after its last write. */
  maxAgeDays?: number;
  /** Delete the oldest tapes until the rest take no more than this. */
  maxBytes?: number;
}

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
    const { catalog } = this.store;
    const tapes = (await catalog.inventory()).sort((a, b) => a.writtenAt - b.writtenAt);
    let bytes = tapes.reduce((sum, tape) => sum + tape.bytes, 0);
    return catalog.removing(async () => {
      const removed: string[] = [];
      const refusals: unknown[] = [];
      for (const tape of tapes) {
        const expired = Date.now() - tape.writtenAt > maxAgeDays * DAY_MS;
        const crowded = bytes > maxBytes && !isNoteId(tape.id);
        if (tape.inProgress || tape.kept || !(expired || crowded)) continue;
        await catalog.deleting(tape.id, async () => {
          // A pass can be long, and meanwhile the tape may have been kept, replaced or removed.
          const now = await catalog.stat(tape.id);
          if (now && (now.kept || now.version !== tape.version)) return;
          try {
            if (now) await this.store.remove(tape.id);
          } catch (error) {
            // One tape that is locked must not keep all later ones in the store.
            if (catalog.shelf.isOutage(error as DoOverError)) throw error;
            return void refusals.push(error);
          }
          if (now) removed.push(tape.id);
          bytes -= tape.bytes;
        });
      }
      if (refusals.length > 0) throw refusals[0];
      return removed;
    });
  }
}
