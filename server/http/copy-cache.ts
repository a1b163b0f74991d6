import { createHash } from "node:crypto";
import { concatBytes } from "../../shared/bytes.js";
import { DoOverError } from "../../shared/errors.js";
import { LruCache } from "../../shared/lru-cache.js";

/** A finished copy. Its tag comes from its own bytes, and so says nothing of what was left out. */
export interface Copy {
  bytes: Uint8Array;
  etag: string;
}

const MOST_WAITING = 32;
/** What an entry counts for beside its bytes, so that small ones are bounded too. */
const ENTRY_BYTES = 1024;

const costOf = (copy: Copy | null): number => ENTRY_BYTES + (copy?.bytes.length ?? 0);

/** Public copies, made one at a time, of which the most recently used are kept. */
export class CopyCache {
  private readonly kept: LruCache<string, Copy | null>;
  private readonly waiting = new Map<string, Promise<Copy | null>>();
  private turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly mostBytes: number) {
    this.kept = new LruCache(mostBytes, costOf);
  }

  /** The copy with this key, or null for one too large to keep. */
  async get(key: string, write: () => AsyncIterable<Uint8Array>): Promise<Copy | null> {
    const copy = this.kept.get(key);
    if (copy !== undefined) return copy;
    let made = this.waiting.get(key);
    if (made) return made;
    if (this.waiting.size >= MOST_WAITING) {
      throw new DoOverError("rate_limited", "Too many tapes are being prepared. Try again soon.");
    }
    made = this.turn.then(async () => this.kept.add(key, await this.make(write())));
    this.waiting.set(key, made);
    this.turn = made.catch(() => undefined).then(() => this.waiting.delete(key));
    return made;
  }

  private async make(chunks: AsyncIterable<Uint8Array>): Promise<Copy | null> {
    const pieces: Uint8Array[] = [];
    const hash = createHash("sha256");
    let size = ENTRY_BYTES;
    for await (const chunk of chunks) {
      if ((size += chunk.length) > this.mostBytes) return null;
      pieces.push(chunk);
      hash.update(chunk);
    }
    return { bytes: concatBytes(pieces), etag: `"${hash.digest("base64url")}"` };
  }
}
