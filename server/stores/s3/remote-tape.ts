import { asDoOverError } from "../../../shared/errors.js";
import type { ByteSource } from "../../../shared/platform.js";
import type { Progress } from "../catalog/shelf.js";
import { mapPooled } from "../pool.js";
import {
  KEEP_SUFFIX,
  LostTapeError,
  TAPE_SUFFIX,
  idOfName,
  noTape,
  tapeExists,
} from "../tape-id.js";
import { isOutage, statusOf, type Bucket, type Listed } from "./bucket.js";
import { putExclusively } from "./exclusive-put.js";
import { cover, endOf, readPieces, type Piece } from "./pieces.js";

const CLAIM = ".claim";
/** What follows `<id>.tape` in the name of a claim or a part. */
const TAIL = /\.claim$|\.part-(\d{13})-(\d{13})$/;
const READ_ATTEMPTS = 3;

export function idOfObject({ name }: Listed): string | undefined {
  return idOfName(name.replace(TAIL, ""));
}

export const isClaim = ({ name }: Listed): boolean => name.endsWith(CLAIM);

export function piecesOf(objects: readonly Listed[]): Piece[] {
  return objects.flatMap((object) => {
    const start = Number(TAIL.exec(object.name)?.[1] ?? 0);
    return isClaim(object) ? [] : [{ name: object.name, start, end: start + object.size }];
  });
}

/**
 * One tape's objects. While it is written, it is `<id>.tape.claim` and a run of
 * `<id>.tape.part-<start>-<end>`. Closing joins them into `<id>.tape`.
 */
export class RemoteTape {
  private readonly name: string;
  /** The versions of the parts written here, so that joining them frees their space. */
  private readonly versions = new Map<string, string>();

  constructor(
    private readonly bucket: Bucket,
    readonly id: string,
  ) {
    this.name = id + TAPE_SUFFIX;
  }

  /** Its objects, and whatever else starts with its name. */
  async listing(): Promise<Listed[]> {
    const listing = await this.bucket.list(this.name);
    const pieces = piecesOf(listing.filter((object) => idOfObject(object) === this.id));
    const end = endOf(cover(pieces));
    const whole = end > 0 && pieces.every((piece) => piece.end <= end);
    // A listing can pass a joined object's place before it appears, and then miss its parts too.
    return whole ? listing : this.bucket.list(this.name);
  }

  async objects(): Promise<Listed[]> {
    return (await this.listing()).filter((object) => idOfObject(object) === this.id);
  }

  async pieces(): Promise<Piece[]> {
    return cover(piecesOf(await this.objects()));
  }

  /** Makes the id `token`'s, unless it already is. With `fresh` false, only checks that it is. */
  async claim(token: string, fresh = true): Promise<void> {
    const name = this.name + CLAIM;
    const bytes = Buffer.from(token);
    const owns = async (objects: Listed[]): Promise<boolean> =>
      objects.find(isClaim)?.size === bytes.length &&
      bytes.equals(await this.bucket.get(name, 0, bytes.length));
    let objects = await this.objects();
    if (objects.length === 0 && fresh) {
      await putExclusively(this.bucket, name, token);
      objects = await this.objects();
      // Another writer made and closed a whole tape between the listing and the claim.
      if (objects.length > 1 && (await owns(objects))) {
        await this.bucket.delete(name);
        throw tapeExists(this.id);
      }
    }
    if (!(await owns(objects))) throw tapeExists(this.id);
  }

  /** Shows other processes that the tape still has a writer. */
  async touch(token: string): Promise<void> {
    await this.bucket.put(this.name + CLAIM, Buffer.from(token));
  }

  /** A part's name gives its range, so a late or repeated upload can only write the same bytes. */
  async putPart(start: number, bytes: Uint8Array, progress?: Progress): Promise<Piece> {
    const end = start + bytes.length;
    const range = [start, end].map((offset) => String(offset).padStart(13, "0")).join("-");
    const name = `${this.name}.part-${range}`;
    const metadata = progress && { progress: `${progress.headTick} ${progress.durationMs}` };
    const version = await this.bucket.put(name, bytes, { metadata });
    if (version) this.versions.set(name, version);
    return { name, start, end };
  }

  /** What the last of these pieces was written with. It costs one request, and none of the tape's bytes. */
  async progress(pieces: readonly Piece[]): Promise<Progress | undefined> {
    const ofLast = async (list: readonly Piece[]): Promise<Record<string, string> | undefined> =>
      list.length > 0 ? this.bucket.metadata(list[list.length - 1].name) : undefined;
    const metadata = (await ofLast(pieces)) ?? (await ofLast(await this.pieces()));
    const [headTick, durationMs] = (metadata?.progress ?? "").split(" ").map(Number);
    return Number.isFinite(headTick + durationMs) ? { headTick, durationMs } : undefined;
  }

  async mark(kept: boolean): Promise<void> {
    const name = this.id + KEEP_SUFFIX;
    await (kept ? this.bucket.put(name, new Uint8Array(0)) : this.bucket.delete(name));
  }

  /** Reads by range. Pieces that the writer has since joined are looked up again. */
  source(pieces: readonly Piece[]): ByteSource {
    const get = this.bucket.get.bind(this.bucket);
    return {
      size: endOf(pieces),
      read: async (offset, length) => {
        for (let attempt = 1; ; attempt++) {
          try {
            return await readPieces(pieces, offset, length, get);
          } catch (error) {
            const refused = !isOutage(error) && statusOf(error) !== 404;
            if (attempt < READ_ATTEMPTS && !refused) pieces = await this.pieces();
            else throw asDoOverError(error, "store_failed", `Cannot read tape ${this.id}`);
            if (pieces.length === 0) throw noTape(this.id);
          }
        }
      },
    };
  }

  /** Joins a run of parts into one. They are deleted only once it is safe. */
  async join(run: readonly Piece[], progress?: Progress): Promise<Piece> {
    const [{ start }] = run;
    const joined = await this.putPart(
      start,
      await this.source(run).read(start, endOf(run) - start),
      progress,
    );
    await this.deleteAll(run).catch(() => undefined);
    return joined;
  }

  /** Leaves one object, which is the tape's file as it would be on a disk. */
  async consolidate(size: number): Promise<void> {
    const objects = await this.objects();
    const pieces = cover(piecesOf(objects));
    if (endOf(pieces) < size) throw this.lost(endOf(pieces));
    if (!objects.some((object) => object.name === this.name && object.size === size)) {
      await this.bucket.upload(this.name, { ...this.source(pieces), size });
    }
    await this.deleteAll(objects.filter((object) => object.name !== this.name));
  }

  lost(from: number): LostTapeError {
    return new LostTapeError(
      `Cannot write tape ${this.id} to S3: its bytes from ${from} on are missing`,
    );
  }

  async remove(): Promise<void> {
    const listing = await this.listing();
    await this.deleteAll(listing.filter((object) => idOfObject(object) === this.id));
    if (listing.some(({ name }) => name === this.id + KEEP_SUFFIX)) await this.mark(false);
  }

  private async deleteAll(objects: readonly { name: string }[]): Promise<void> {
    await mapPooled(objects, async ({ name }) => {
      await this.bucket.delete(name, this.versions.get(name));
      this.versions.delete(name);
    });
  }
}
