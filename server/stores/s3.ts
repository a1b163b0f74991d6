import { randomBytes } from "node:crypto";
import { DoOverError } from "../../shared/errors.js";
import type { ByteSource } from "../../shared/platform.js";
import type { TapeSummary } from "../../shared/protocol.js";
import { Catalog, type Stored } from "./catalog.js";
import { ORPHANED_AFTER_MS, Pruner } from "./retention.js";
import { Bucket, statusOf, type Listed } from "./s3/bucket.js";
import type { S3TapeStoreOptions } from "./s3/options.js";
import { cover, endOf } from "./s3/pieces.js";
import { RemoteTape, idOfObject, isClaim, piecesOf } from "./s3/remote-tape.js";
import { S3Sink } from "./s3/sink.js";
import { Spool, spoolRoot } from "./s3/spool.js";
import type { TapeSink, TapeStore } from "./store.js";
import { checkTapeId, noTape, tapeExists } from "./tape-id.js";

export type { S3TapeStoreOptions };

const isCode = (error: unknown, code: string): boolean => (error as DoOverError).code === code;

/**
 * Keeps tapes in an S3 bucket, and uploads each while its match is played, so that any server can
 * read it within seconds. It needs the package `@aws-sdk/client-s3`.
 */
export class S3TapeStore implements TapeStore {
  private readonly bucket: Bucket;
  private readonly spoolRoot: string | undefined;
  private readonly catalog = new Catalog();
  private readonly pruner: Pruner;
  private readonly sinks = new Map<string, S3Sink>();
  /** The token of each tape whose claim went unanswered, and so may or may not be in the bucket. */
  private readonly inDoubt = new Map<string, string>();
  private draining: Promise<void> | undefined;

  constructor(options: S3TapeStoreOptions) {
    if (
      typeof options?.bucket !== "string" ||
      !/^[\w.:/-]+$/.test(options.bucket) ||
      options.bucket.includes("://")
    ) {
      const message = `An S3TapeStore's bucket is ${JSON.stringify(options?.bucket)}. Give its bare name, as in { bucket: "tapes" }.`;
      throw new DoOverError("bad_option", message);
    }
    const { spoolDir = "tapes/.spool", endpoint = "", retention } = options;
    this.bucket = new Bucket(options);
    this.spoolRoot = spoolDir ? spoolRoot(spoolDir, `${endpoint} ${this.bucket.url}`) : undefined;
    this.pruner = new Pruner(retention, {
      catalog: this.catalog,
      find: () => this.find(),
      remove: (id) => this.remove(id),
    });
  }

  async create(id: string): Promise<TapeSink> {
    const tape = this.tape(id);
    if (this.sinks.has(id)) throw tapeExists(id);
    const token = this.inDoubt.get(id) ?? randomBytes(16).toString("hex");
    const spool = this.spoolRoot ? new Spool(this.spoolRoot, id, token) : undefined;
    let claimed = true;
    this.inDoubt.delete(id);
    await tape.claim(token).catch((error: unknown) => {
      if (!isCode(error, "store_failed")) throw error;
      this.inDoubt.set(id, token);
      // In an outage a match begins on the spool. A refusal, such as a wrong key, is no outage.
      const status = statusOf(error) ?? 500;
      if (!spool || (status >= 300 && status < 500 && status !== 429)) throw error;
      claimed = false;
    });
    const onEnd = (): void => {
      if (sink.claimed) this.inDoubt.delete(id);
      this.sinks.delete(id);
      this.pruner.soon();
    };
    const sink: S3Sink = new S3Sink({ tape, token, spool, claimed, onEnd });
    this.sinks.set(id, sink);
    if (claimed) void this.drain();
    return sink;
  }

  async open(id: string): Promise<ByteSource> {
    const tape = this.tape(id);
    await this.drain();
    const objects = await tape.objects();
    if (objects.length === 0) throw noTape(id);
    return tape.source(cover(piecesOf(objects)));
  }

  async list(): Promise<TapeSummary[]> {
    await this.drain();
    return this.catalog.list(await this.find());
  }

  async remove(id: string): Promise<void> {
    const tape = this.tape(id);
    this.sinks.get(id)?.abandon();
    for (const spool of await this.spools()) if (spool.id === id) await spool.remove();
    const token = this.inDoubt.get(id);
    try {
      // A tape that began in an outage may turn out to have another's id, and that one must stay.
      if (token) await tape.claim(token, false);
      await tape.remove();
    } catch (error) {
      if (!isCode(error, "tape_exists")) throw error;
    }
    this.inDoubt.delete(id);
  }

  /** Applies `retention` now, and resolves with the ids that it deleted. */
  prune(): Promise<string[]> {
    return this.pruner.prune();
  }

  private tape(id: string): RemoteTape {
    return new RemoteTape(this.bucket, checkTapeId(id));
  }

  private async spools(): Promise<Spool[]> {
    return this.spoolRoot ? Spool.findAll(this.spoolRoot).catch(() => []) : [];
  }

  /** Uploads what a process that died in an outage left on the spool. What fails stays for next time. */
  private drain(): Promise<void> {
    const upload = async (): Promise<void> => {
      for (const spool of await this.spools()) {
        if (this.sinks.has(spool.id)) continue;
        const tape = this.tape(spool.id);
        try {
          await tape.claim(spool.token, (await spool.pieces())[0]?.start === 0);
          await spool.uploadTo(tape);
        } catch (error) {
          if (isCode(error, "store_failed")) return;
        }
      }
    };
    return (this.draining ??= upload().finally(() => (this.draining = undefined)));
  }

  private async find(): Promise<Stored[]> {
    const tapes = new Map<string, Listed[]>();
    for (const object of await this.bucket.list()) {
      const id = idOfObject(object);
      if (id === undefined) continue;
      if (!tapes.has(id)) tapes.set(id, []);
      tapes.get(id)?.push(object);
    }
    return [...tapes].map(([id, objects]) => {
      const pieces = cover(piecesOf(objects));
      const writtenAt = objects.reduce((latest, object) => Math.max(latest, object.writtenAt), 0);
      const touched = objects.some(isClaim) && Date.now() - writtenAt < ORPHANED_AFTER_MS;
      const tape = this.tape(id);
      return {
        id,
        bytes: endOf(pieces),
        writtenAt,
        version: `${endOf(pieces)} ${objects.find(({ name }) => name === pieces[0]?.name)?.etag}`,
        inProgress: touched || this.sinks.has(id),
        open: async () => tape.source(pieces.length > 0 ? pieces : await tape.pieces()),
      };
    });
  }
}
