import "../../platform.js";
import { isDeepStrictEqual } from "node:util";
import { DoOverError, messageOf } from "../../../shared/errors.js";
import type { TapeSummary } from "../../../shared/protocol.js";
import { TapeFile } from "../../../shared/tape/file.js";
import { summaryOf } from "../../../shared/tape/info.js";
import { checkQuery, matcherOf, type TapeQuery } from "../../../shared/tape/query.js";
import { END_BYTES, RECORD, readRecord } from "../../../shared/tape/records.js";
import type { Awaitable } from "../../scheduling/task.js";
import { Heartbeats } from "../heartbeat.js";
import { mapPooled } from "../pool.js";
import type { TapeSink } from "../store.js";
import { checkTapeId, isNoteId, isTapeId, noTape, timeOfId } from "../tape-id.js";
import type { Entry } from "./index-file.js";
import { newestFirst, positionOf, rangeOf, type Position } from "./order.js";
import { RunningSummary } from "./running-summary.js";
import type { CatalogOptions, Found, Shelf, Stored } from "./shelf.js";
import { SummaryIndex, type Snapshot } from "./summary-index.js";

/** What a caller is shown of a tape that matches, if anything. */
export type Show = (tape: TapeSummary) => Awaitable<TapeSummary | undefined>;

/** One look at the store: what was there, and what has been learnt of it. */
interface Survey {
  found: Found[];
  snapshot: Snapshot;
  indexed(id: string, version: string): Promise<TapeSummary | undefined>;
  /** The version of each tape that has been looked at. */
  versions: Map<string, string>;
  /** Summaries that had to be read from their tapes. */
  learnt: Entry[];
}

const LONGEST_BATCH = 512;
/** A live summary is published again after this many writes, in case the index was deleted. */
const REPUBLISH_WRITES = 64;

const DELETING_SUFFIX = ".deleting";
const DELETION_POLL_MS = 100;
const LONGEST_DELETION_MS = 10_000;

const ignore = (): undefined => undefined;

const MOST_WARNINGS = 20;

/** A wrong permission can hide every tape, and must not flood the log. */
function warner(): (name: string, reason: string) => void {
  let count = 0;
  return (name, reason) => {
    if (++count > MOST_WARNINGS) return;
    const last = count === MOST_WARNINGS ? " Give the store `onSkipped` to hear of any more." : "";
    process.emitWarning(`DoOver leaves ${JSON.stringify(name)} out of its lists. ${reason}${last}`);
  };
}

/** Lists a store's tapes through an index of their summaries, and keeps that index up to date. */
export class Catalog {
  private readonly index: SummaryIndex;
  private readonly heartbeats = new Heartbeats();
  /** What was read from a tape and is not in the index, which may be read-only. */
  private readonly unindexed = new Map<string, { version: string; read: TapeSummary | Error }>();
  /** The last reason given for each name that is left out, so that it is given once. */
  private readonly reported = new Map<string, string>();
  private readonly onSkipped: NonNullable<CatalogOptions["onSkipped"]>;
  /** Removed tapes whose entries wait for the end of a retention pass. */
  private removed: string[] | undefined;

  constructor(
    readonly shelf: Shelf,
    { onSkipped = warner() }: CatalogOptions,
  ) {
    if (typeof onSkipped !== "function") {
      const message = `onSkipped is ${String(onSkipped)}. Give a function of (name, reason).`;
      throw new DoOverError("bad_option", message);
    }
    this.onSkipped = onSkipped;
    this.index = new SummaryIndex(shelf.index);
  }

  /** Newest first, without what is not a tape or has no tick yet. `limit` counts what `show` gives. */
  async list(given?: TapeQuery, show: Show = (tape) => tape): Promise<TapeSummary[]> {
    const query = checkQuery(given);
    const { ids, before, limit = Infinity } = query;
    const matches = matcherOf(query);
    const cursor = isTapeId(before) ? [before] : [];
    return this.survey(ids && [...ids, ...cursor], async (survey) => {
      const placed = await this.place(survey);
      const inRange = rangeOf(query, placed);
      const queue = placed.filter((tape) => inRange(tape) && ids?.includes(tape.id) !== false);
      queue.sort(newestFirst);
      const shown: TapeSummary[] = [];
      // The first batch is the page itself. Later ones grow, as a search may pass over many tapes.
      for (let size = limit; queue.length > 0 && shown.length < limit; size *= 2) {
        const batch = queue.splice(0, Math.min(size, LONGEST_BATCH));
        for (const tape of await mapPooled(batch, ({ summary }) => summary())) {
          const one = tape && shown.length < limit && matches(tape) && (await show(copyOf(tape)));
          if (one) shown.push(one);
        }
      }
      return shown;
    });
  }

  /** For retention: every tape and note, and everything in progress, which is not read. */
  inventory(): Promise<(Stored & { inProgress: boolean })[]> {
    return this.survey(undefined, async (survey) => {
      const tapes = await mapPooled(survey.found, async (found) => {
        const stored = await found.stat();
        if (!stored) return [];
        const inProgress = this.inProgress(stored, survey);
        const counts = inProgress || isNoteId(stored.id) || (await this.summary(stored, survey));
        return counts ? { ...stored, inProgress } : [];
      });
      return tapes.flat();
    });
  }

  /** A tape as it stands now. */
  async stat(id: string): Promise<Stored | undefined> {
    return (await this.shelf.find([id]))[0]?.stat();
  }

  async keep(id: string, kept: boolean): Promise<void> {
    if (typeof kept !== "boolean") {
      throw new DoOverError("bad_argument", `kept is ${String(kept)}. Give true or false.`);
    }
    if (!(await this.stat(checkTapeId(id)))) throw noTape(id);
    await this.shelf.mark(id, kept);
    if (!kept) return;
    await this.afterDeletion(id);
    if (await this.stat(id)) return;
    // A retention pass got there first.
    await this.shelf.mark(id, false);
    throw noTape(id);
  }

  /**
   * Runs retention's last look at a tape, and its deletion, under a flag. `keep` marks the tape and
   * then looks for the flag, so at least one of the two sees the other, whatever their processes.
   */
  async deleting<T>(id: string, work: () => Promise<T>): Promise<T> {
    const { index } = this.shelf;
    // A full disk is when retention is needed most.
    await index.write(id + DELETING_SUFFIX, Uint8Array.of(0)).catch(ignore);
    try {
      return await work();
    } finally {
      await index.remove(id + DELETING_SUFFIX).catch(ignore);
    }
  }

  /**
   * Wraps a sink, so that the tape's summary is published as it is written and indexed when it is
   * closed. A fault in the index never fails the tape.
   */
  follow(id: string, sink: TapeSink, running = new RunningSummary()): TapeSink {
    const { spool, abandon } = sink;
    let published: object | undefined;
    let writes = 0;
    const publish = async (summary: TapeSummary | undefined): Promise<void> => {
      const moving = this.shelf.carriesProgress && { headTick: 0, durationMs: 0, bytes: 0 };
      const state = summary && { ...summary, ...moving };
      if (isDeepStrictEqual(state, published)) return;
      await (summary ? this.index.writeLive(id, summary) : this.index.removeLive(id));
      published = state;
    };
    return {
      write: async (offset, bytes) => {
        running.add(offset, bytes);
        await sink.write(offset, bytes);
        if (++writes % REPUBLISH_WRITES === 0) published &&= {};
        await publish(running.summary).catch(ignore);
      },
      spool:
        spool &&
        ((offset, bytes) => {
          running.add(offset, bytes);
          // Spooled bytes reach the store without their progress.
          published &&= {};
          return spool.call(sink, offset, bytes);
        }),
      close: async () => {
        await sink.close();
        if (running.summary) await this.learn(id).catch(ignore);
        if (published) await this.index.removeLive(id).catch(ignore);
      },
      abandon: abandon?.bind(sink),
    };
  }

  /** Takes a tape out of the index, since its summary has names and metadata. */
  async forget(id: string): Promise<void> {
    this.unindexed.delete(id);
    if (this.removed) this.removed.push(id);
    else await this.sweep([id]);
  }

  /** Runs work that removes many tapes, and changes the index once for them all. */
  async removing<T>(work: () => Promise<T>): Promise<T> {
    const removed: string[] = (this.removed = []);
    try {
      return await work();
    } finally {
      this.removed = undefined;
      if (removed.length > 0) await this.sweep(removed);
    }
  }

  /** Says, once, why something is left out of lists. */
  skip(name: string, reason: string): void {
    if (this.reported.get(name) === reason) return;
    this.reported.set(name, reason);
    this.onSkipped(name, reason);
  }

  private async afterDeletion(id: string): Promise<void> {
    const { index } = this.shelf;
    const flag = id + DELETING_SUFFIX;
    for (let waited = 0; await index.read(flag).catch(ignore); waited += DELETION_POLL_MS) {
      if (waited >= LONGEST_DELETION_MS) {
        // Its process has probably died, and must not stand in the way for good.
        await index.remove(flag).catch(ignore);
        const message = `Retention began to delete tape ${id}, and has not finished. Try again.`;
        throw new DoOverError("store_failed", message);
      }
      await new Promise((resolve) => setTimeout(resolve, DELETION_POLL_MS));
    }
  }

  private async sweep(ids: string[]): Promise<void> {
    const snapshot = await this.index.snapshot();
    const gone = new Set(ids);
    await this.index.update(snapshot, [], ({ summary }) => gone.has(summary.id), ids).catch(ignore);
    const live = ids.filter((id) => snapshot.live.has(id));
    await mapPooled(live, (id) => this.index.removeLive(id)).catch(ignore);
  }

  private async learn(id: string): Promise<void> {
    const stored = await this.stat(id);
    if (!stored) return;
    const entry = { version: stored.version, summary: await summarize(stored) };
    await this.index.update(await this.index.snapshot(), [entry], () => false);
  }

  /** Looks at some tapes or all, then mends the index by what was seen. */
  private async survey<T>(
    ids: readonly string[] | undefined,
    use: (survey: Survey) => Promise<T>,
  ): Promise<T> {
    await this.shelf.prepare?.();
    // The index is listed first, so a tape that it has and the store lacks has truly gone.
    const snapshot = await this.index.snapshot();
    const found = await this.shelf.find(ids && [...new Set(ids)].filter(isTapeId));
    const indexed = this.index.finder(snapshot);
    const survey: Survey = { found, snapshot, indexed, versions: new Map(), learnt: [] };
    try {
      return await use(survey);
    } finally {
      await this.mend(survey, ids === undefined).catch(ignore);
    }
  }

  private async mend(
    { found, snapshot, versions, learnt }: Survey,
    sawAll: boolean,
  ): Promise<void> {
    const here = new Set(found.map(({ id }) => id));
    const isGone = (id: string): boolean => sawAll && !here.has(id);
    for (const id of this.unindexed.keys()) if (isGone(id)) this.unindexed.delete(id);
    const outdated = ({ version, summary: { id } }: Entry): boolean =>
      isGone(id) || (versions.get(id) ?? version) !== version;
    await this.index.update(snapshot, learnt, outdated);
    for (const { summary } of learnt) this.unindexed.delete(summary.id);
    await mapPooled([...snapshot.live].filter(isGone), (id) => this.index.removeLive(id));
  }

  /** Gives each tape its position. Only one whose id tells no time needs its summary for that. */
  private async place(
    survey: Survey,
  ): Promise<(Position & { summary(): Promise<TapeSummary | undefined> })[]> {
    const summaryOfFound = async (found: Found): Promise<TapeSummary | undefined> => {
      const stored = await found.stat();
      const summary = stored && (await this.summary(stored, survey));
      return summary && stored.kept ? { ...summary, kept: true } : summary;
    };
    const dated = [];
    const undated: Found[] = [];
    for (const found of survey.found) {
      const time = timeOfId(found.id);
      if (time === undefined) undated.push(found);
      else dated.push({ id: found.id, time, summary: () => summaryOfFound(found) });
    }
    const read = (await mapPooled(undated, summaryOfFound)).filter((tape) => tape !== undefined);
    return [...dated, ...read.map((tape) => ({ ...positionOf(tape), summary: async () => tape }))];
  }

  private inProgress({ id, writer, writtenAt }: Stored, { snapshot }: Survey): boolean {
    if (writer !== "unknown") return writer === "here";
    return (
      this.heartbeats.isRecent(writtenAt) || (snapshot.live.has(id) && this.heartbeats.inDoubt)
    );
  }

  /** From the index, or else from the tape's writer, or else from the tape. */
  private async summary(stored: Stored, survey: Survey): Promise<TapeSummary | undefined> {
    const { id, version } = stored;
    survey.versions.set(id, version);
    const inProgress = this.inProgress(stored, survey);
    const live = inProgress && survey.snapshot.live.has(id) ? await this.live(stored) : undefined;
    const known = live ?? (await survey.indexed(id, version));
    if (known) {
      this.unindexed.delete(id);
      return known;
    }
    const last = this.unindexed.get(id);
    const read = last?.version === version ? last.read : await this.read(stored);
    if (read instanceof Error) {
      const code = (read as DoOverError).code;
      // A tape that has just begun is empty, or is cut before its first tick.
      const justBegun = inProgress && (stored.bytes === 0 || code === "damaged");
      if (!justBegun && !isNoteId(id) && code !== "no_tape")
        this.skip(stored.name, messageOf(read));
      return undefined;
    }
    if (read.complete || !inProgress) survey.learnt.push({ version, summary: read });
    return read;
  }

  private async live(stored: Stored): Promise<TapeSummary | undefined> {
    const { id, bytes } = stored;
    const summary = await this.index.readLive(id);
    if (!summary) return undefined;
    if (summary.bytes === bytes) return { ...summary, id };
    if (summary.bytes > bytes) {
      // The tape has grown since it was found, or else it has been cut.
      return (await this.stat(id))?.bytes === bytes ? undefined : { ...summary, id };
    }
    const progress = await stored.progress?.();
    // A crashed tape may have been replaced by its recovered copy, whose index is quick to read.
    if (!progress && (await endsInIndex(stored))) return undefined;
    return { ...summary, ...progress, id, bytes };
  }

  /** A fault of one tape is returned. A fault of the store is thrown. */
  private async read(stored: Stored): Promise<TapeSummary | Error> {
    const read = await summarize(stored).catch((error: Error) => error);
    const failed = read instanceof DoOverError && read.code === "store_failed";
    if (failed && this.shelf.isOutage(read)) throw read;
    // What was refused may be allowed next time, with no change to the tape.
    if (!failed) this.unindexed.set(stored.id, { version: stored.version, read });
    return read;
  }
}

async function summarize(stored: Stored): Promise<TapeSummary> {
  // A renamed or recovered file goes by its new name, since that is what opens it.
  return { ...summaryOf(await TapeFile.open(await stored.open())), id: stored.id };
}

async function endsInIndex(stored: Stored): Promise<boolean> {
  try {
    const source = await stored.open();
    const offset = source.size - END_BYTES;
    return (await readRecord(source, offset)).type === RECORD.end;
  } catch {
    return false;
  }
}

/** So that what a caller does with a summary cannot reach the index. */
function copyOf(tape: TapeSummary): TapeSummary {
  const { players, spectators, metadata } = tape;
  return {
    ...tape,
    players: [...players],
    ...(spectators && { spectators: [...spectators] }),
    metadata: metadata === null ? null : structuredClone(metadata),
  };
}
