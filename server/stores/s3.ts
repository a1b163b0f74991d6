import { randomBytes } from "node:crypto";
import { DoOverError } from "../../shared/errors.js";
import type { ByteSource } from "../../shared/platform.js";
import type { TapeSummary } from "../../shared/protocol.js";
import type { TapeQuery } from "../../shared/tape/query.js";
import { Catalog } from "./catalog/catalog.js";
import { RunningSummary } from "./catalog/running-summary.js";
import type { Found, Shelf, Stored } from "./catalog/shelf.js";
import { mapPooled } from "./pool.js";
import { Pruner } from "./retention.js";
import { Bucket, isOutage, type Listed } from "./s3/bucket.js";
import { bucketIndexFolder } from "./s3/index-folder.js";
import type { S3TapeStoreOptions } from "./s3/options.js";
import { cover, endOf } from "./s3/pieces.js";
import { RemoteTape, idOfObject, isClaim, piecesOf } from "./s3/remote-tape.js";
import { S3Sink } from "./s3/sink.js";
import { Spool, spoolRoot } from "./s3/spool.js";
import type { TapeSink, TapeStore } from "./store.js";
import {
  KEEP_SUFFIX,
  TAPE_SUFFIX,
  checkTapeId,
  faultOfName,
  idOfName,
  noTape,
  tapeExists,
} from "./tape-id.js";

export type { S3TapeStoreOptions };

/** Each id takes a request, and listing the whole prefix takes one for each thousand objects. */
const MOST_LOOKUPS = 32;

const isCode = (error: unknown, code: string): boolean => (error as DoOverError).code === code;

/**
 * Keeps tapes in an S3 bucket, and uploads each while its match is played, so that any server can
 * read it within seconds. It needs the package `@aws-sdk/client-s3`.
 */
export class S3TapeStore implements TapeStore {
  /** @internal */
  readonly catalog: Catalog;
  private readonly bucket: Bucket;
  private readonly spoolRoot: string | undefined;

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
    const shelf: Shelf = {
      index: bucketIndexFolder(this.bucket),
      carriesProgress: true,
      prepare: () => this.drain(),
      find: (ids) => (ids ? this.findOnly(ids) : this.findAll()),
      mark: (id, kept) => this.tape(id).mark(kept),
      isOutage,
    };
    this.catalog = new Catalog(shelf, options);
    this.pruner = new Pruner(retention, this);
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
      // In an outage a match begins on the spool.
      if (!spool || !isOutage(error)) throw error;
      claimed = false;
    });
    const onEnd = (): void => {
      if (sink.claimed) this.inDoubt.delete(id);
      this.sinks.delete(id);
      this.pruner.soon();
    };
    const running = new RunningSummary();
    const sink: S3Sink = new S3Sink({
      tape,
      token,
      spool,
      claimed,
      progress: () => running.summary,
      onEnd,
    });
    this.sinks.set(id, sink);
    if (claimed) void this.drain();
    return this.catalog.follow(id, sink, running);
  }

  async open(id: string): Promise<ByteSource> {
    const tape = this.tape(id);
    await this.drain();
    const objects = await tape.objects();
    if (objects.length === 0) throw noTape(id);
    return tape.source(cover(piecesOf(objects)));
  }

  /** Newest first. */
  list(query?: TapeQuery): Promise<TapeSummary[]> {
    return this.catalog.list(query);
  }

  /** Exempts a tape from `retention`, or with `false` ends that. */
  keep(id: string, kept = true): Promise<void> {
    return this.catalog.keep(id, kept);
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
    await this.catalog.forget(id);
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
          // What its writer published no longer tells how far it goes.
          await this.catalog.forget(spool.id);
        } catch (error) {
          if (isCode(error, "store_failed")) return;
        }
      }
    };
    return (this.draining ??= upload().finally(() => (this.draining = undefined)));
  }

  private async findAll(): Promise<Found[]> {
    const listing = await this.bucket.list();
    for (const { name } of listing) {
      const fault = idOfName(name) === undefined && faultOfName(name);
      if (fault) this.catalog.skip(name, fault);
    }
    return this.tapesIn(listing);
  }

  private async findOnly(ids: readonly string[]): Promise<Found[]> {
    if (ids.length > MOST_LOOKUPS) {
      const wanted = new Set(ids);
      return this.tapesIn(await this.bucket.list()).filter(({ id }) => wanted.has(id));
    }
    const found = await mapPooled(ids, async (id) =>
      this.tapesIn(await this.tape(id).listing()).filter((tape) => tape.id === id),
    );
    return found.flat();
  }

  private tapesIn(listing: readonly Listed[]): Found[] {
    const names = new Set(listing.map(({ name }) => name));
    const tapes = new Map<string, Listed[]>();
    for (const object of listing) {
      const id = idOfObject(object);
      if (id === undefined) continue;
      if (!tapes.has(id)) tapes.set(id, []);
      tapes.get(id)?.push(object);
    }
    return [...tapes].map(([id, objects]) => ({
      id,
      stat: async () => this.stored(id, objects, names.has(id + KEEP_SUFFIX)),
    }));
  }

  private stored(id: string, objects: Listed[], kept: boolean): Stored {
    const tape = this.tape(id);
    const pieces = cover(piecesOf(objects));
    return {
      id,
      name: id + TAPE_SUFFIX,
      bytes: endOf(pieces),
      writtenAt: objects.reduce((latest, object) => Math.max(latest, object.writtenAt), 0),
      version: `${endOf(pieces)} ${objects.find(({ name }) => name === pieces[0]?.name)?.etag}`,
      writer: this.sinks.has(id) ? "here" : objects.some(isClaim) ? "unknown" : "none",
      kept,
      open: async () => tape.source(pieces.length > 0 ? pieces : await tape.pieces()),
      progress: () => tape.progress(pieces).catch(() => undefined),
    };
  }
}
