import { asDoOverError } from "../../../shared/errors.js";
import type { Progress } from "../catalog/shelf.js";
import { HEARTBEAT_MS } from "../heartbeat.js";
import type { TapeSink } from "../store.js";
import { endOf, type Piece } from "./pieces.js";
import type { RemoteTape } from "./remote-tape.js";
import type { Spool } from "./spool.js";

const JOIN_COUNT = 16;
const JOIN_BYTES = 8 * 1024 * 1024;
const SMALL_BYTES = 64 * 1024;

/** The last parts, as far back as none dwarfs those after it. Each byte is so joined only a few times. */
function lastRun(parts: readonly Piece[]): Piece[] {
  const dwarfs = ({ start, end }: Piece): boolean =>
    end - start > Math.max(SMALL_BYTES, endOf(parts) - end) && end < endOf(parts);
  const tooFar = ({ start }: Piece): boolean => endOf(parts) - start > JOIN_BYTES;
  return parts.slice(parts.findLastIndex((part) => dwarfs(part) || tooFar(part)) + 1);
}

interface SinkOptions {
  tape: RemoteTape;
  token: string;
  spool: Spool | undefined;
  /** False for a tape that began during an outage. */
  claimed: boolean;
  /** How far the bytes so far reach. */
  progress(): Progress | undefined;
  onEnd(): void;
}

/** Uploads each write as a part, and joins small parts so that a reader has few to fetch. */
export class S3Sink implements TapeSink {
  claimed: boolean;
  private parts: Piece[] = [];
  private size = 0;
  private ended = false;
  private touching: Promise<unknown> | undefined;
  private readonly heartbeat = setInterval(() => this.touch(), HEARTBEAT_MS).unref();

  constructor(private readonly options: SinkOptions) {
    this.claimed = options.claimed;
  }

  async write(offset: number, bytes: Uint8Array): Promise<void> {
    const { tape } = this.options;
    const progress = this.options.progress();
    await this.catchUp(offset).catch(this.failed);
    if (bytes.length > 0) this.parts.push(await tape.putPart(offset, bytes, progress));
    this.size = offset + bytes.length;
    const run = lastRun(this.parts);
    if (run.length < JOIN_COUNT || this.ended) return;
    // The bytes are safe either way. After a failure, the next write looks at what the bucket holds.
    const joined = await tape.join(run, progress).catch(() => undefined);
    if (joined) this.parts.splice(-run.length, run.length, joined);
    else this.parts = [];
  }

  async spool(offset: number, bytes: Uint8Array): Promise<boolean> {
    if (this.ended) return false;
    await this.options.spool?.add(offset, bytes);
    return this.options.spool !== undefined;
  }

  async close(): Promise<void> {
    const { tape } = this.options;
    await this.catchUp(this.size).catch(this.failed);
    clearInterval(this.heartbeat);
    await this.touching;
    // Whatever happens next, these may no longer be what the bucket holds.
    this.parts = [];
    await tape.consolidate(this.size).catch(this.failed);
    this.abandon();
  }

  abandon(): void {
    this.ended = true;
    clearInterval(this.heartbeat);
    this.options.onEnd();
  }

  private readonly failed = (error: unknown): never => {
    throw asDoOverError(error, "store_failed", `Cannot write tape ${this.options.tape.id} to S3`);
  };

  /** Makes sure that the bucket holds everything before `offset`. */
  private async catchUp(offset: number): Promise<void> {
    const { tape, token, spool } = this.options;
    if (this.ended) throw new Error("it was closed or deleted");
    if (!this.claimed) await tape.claim(token);
    this.claimed = true;
    if (endOf(this.parts) >= offset) return;
    await spool?.uploadTo(tape);
    this.parts = await tape.pieces();
    const end = endOf(this.parts);
    if (end < offset) throw tape.lost(end);
  }

  private touch(): void {
    const { tape, token } = this.options;
    if (this.claimed) this.touching = tape.touch(token).catch(() => undefined);
  }
}
