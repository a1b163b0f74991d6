import { createHash } from "node:crypto";
import { concatBytes } from "../../shared/bytes.js";
import { DoOverError } from "../../shared/errors.js";
import { LruCache } from "../../shared/lru-cache.js";

/** A finished copy. Its tag comes from its own bytes, and so says nothing of what was left out. */
export interface Copy {
  bytes: Uint8Array;
  etag: string;
}

/** A copy that is being made, or waits its turn. */
interface Job {
  made: Promise<Copy | null>;
  /** For each who asked for it: whether they have gone. */
  askers: (() => boolean)[];
}

const MOST_WAITING = 32;
/** What an entry counts for beside its bytes, so that small ones are bounded too. */
const ENTRY_BYTES = 1024;

const costOf = (copy: Copy | null): number => ENTRY_BYTES + (copy?.bytes.length ?? 0);

/** Public copies, made one at a time, of which the most recently used are kept. */
export class CopyCache {
  private readonly kept: LruCache<string, Copy | null>;
  private readonly waiting = new Map<string, Job>();
  private turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly mostBytes: number) {
    this.kept = new LruCache(mostBytes, costOf);
  }

  /** The copy with this key. It is null if it is too large to keep, or once all who asked for it have gone. */
  async get(
    key: string,
    write: () => AsyncIterable<Uint8Array>,
    hasGone: () => boolean,
  ): Promise<Copy | null> {
    const copy = this.kept.get(key);
    if (copy !== undefined) return copy;
    let job = this.waiting.get(key);
    if (!job) {
      if (this.waiting.size >= MOST_WAITING) {
        throw new DoOverError("rate_limited", "Too many tapes are being prepared. Try again soon.");
      }
      const askers: Job["askers"] = [];
      const made = this.turn.then(() => this.make(key, write, askers));
      this.waiting.set(key, (job = { made, askers }));
      this.turn = made.then(
        () => undefined,
        () => undefined,
      );
    }
    job.askers.push(hasGone);
    return job.made;
  }

  private async make(
    key: string,
    write: () => AsyncIterable<Uint8Array>,
    askers: Job["askers"],
  ): Promise<Copy | null> {
    const pieces: Uint8Array[] = [];
    const hash = createHash("sha256");
    let size = ENTRY_BYTES;
    try {
      for await (const chunk of write()) {
        // It is forgotten at once, so that whoever asks next starts it afresh.
        if (askers.every((hasGone) => hasGone())) {
          this.waiting.delete(key);
          return null;
        }
        if ((size += chunk.length) > this.mostBytes) return this.kept.add(key, null);
        pieces.push(chunk);
        hash.update(chunk);
      }
      return this.kept.add(key, {
        bytes: concatBytes(pieces),
        etag: `"${hash.digest("base64url")}"`,
      });
    } finally {
      if (this.waiting.get(key)?.askers === askers) this.waiting.delete(key);
    }
  }
}
