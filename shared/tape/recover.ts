import { concatBytes } from "../bytes.js";
import { DoOverError } from "../errors.js";
import type { ByteSource } from "../platform.js";
import { valueAt } from "../world/node.js";
import { Checker, Problems } from "./checker.js";
import { TapeEncoder } from "./encoder.js";
import { hasExtent, readIndex, splitRecord, type Entry } from "./entries.js";
import { checkFact, readHeader, type Fact, type TapeHeader } from "./facts.js";
import { TapeFile } from "./file.js";
import { unpack } from "./pack.js";
import { END_BYTES, PREAMBLE_BYTES, RECORD, checkPreamble, type TapeRecord } from "./records.js";
import { lostTicks, merged, missingTakes, type Known, type TickRange } from "./recover-losses.js";
import { Salvager, type Damage } from "./recover-scan.js";
import { bytesSource } from "./sources.js";

const BATCH_BYTES = 1024 * 1024;
/** How much of each end of a file without the magic is searched before it is called foreign. */
const SAMPLE_BYTES = 1024 * 1024;

/** What a recovery saved, and what it could not. */
export interface Recovery extends Omit<Problems, "add"> {
  /** Something was lost. The fields that start with `lost` say what. */
  losses: boolean;
  /** The input's index was found, after the last of its ticks. */
  finished: boolean;
  /** The ticks of the surviving take that the new tape holds, and those that it does not. */
  kept: TickRange[];
  lost: TickRange[];
  /** The damage runs on past this tick, and nothing says how far the match did. */
  lostAfter: number | null;
  lostFromDiscardedTakes: { take: number; ticks: TickRange[] }[];
  /** Ticks whose events and inputs were lost. */
  lostNotes: TickRange[];
  lostHeader: boolean;
  /** Damaged bytes that no index lists, and which may have held markers, events or inputs. */
  lostUnlisted: boolean;
  /** Takes whose first tick is no longer known. Earlier takes are kept, as discarded ones. */
  unplacedTakes: number[];
}

const keyOf = ({ take, fromTick, toTick, size }: Entry): string =>
  [take, fromTick, toTick, size].join();

/** Sorts a damaged tape's records into what is copied and what is only known to have been there. */
class Rescue {
  readonly found = new Problems();
  readonly pending: Uint8Array[] = [];
  private readonly checker = new Checker();
  private readonly kept: Entry[] = [];
  private known: Known[] = [];
  private facts: Fact[] = [];
  private header: TapeHeader | undefined;
  private encoder: TapeEncoder | undefined;
  private lostHeader = false;
  private lostUnlisted = false;
  private afterDamage = false;
  private finished = false;

  constructor(private readonly version: number) {}

  get size(): number {
    return this.encoder?.size ?? 0;
  }

  damaged({ error, offset, harmless, cut }: Damage): void {
    this.found.add(error, offset);
    if (harmless) return;
    if (cut?.type === RECORD.segment) this.noteCut(cut);
    this.lostUnlisted = this.afterDamage = true;
    this.finished = false;
  }

  async take(record: TapeRecord): Promise<void> {
    const { type, payload } = record;
    let entry: Entry | undefined;
    try {
      if (type === RECORD.header && !this.encoder) this.begin(readHeader(payload));
      else if (type === RECORD.fact) this.facts.push(checkFact(unpack(payload)));
      else if (type === RECORD.index) {
        // Bytes may be missing before it, so its offsets are not checked against its own position.
        const index = await readIndex({ ...record, offset: Infinity });
        [this.known, this.facts] = [index.entries, index.facts];
        this.lostUnlisted = this.afterDamage = false;
        this.finished = true;
      } else if (hasExtent(type)) {
        const split = splitRecord(record);
        this.know((entry = split[0]));
        if (this.checker.reaches(entry)) await this.copy(...split);
      }
    } catch (error) {
      this.found.add(error, record.offset);
      if (!entry && type !== RECORD.index) this.lostUnlisted = this.afterDamage = true;
    }
  }

  finish(source: ByteSource): Recovery {
    const { encoder, header, kept, found, finished, lostHeader, lostUnlisted } = this;
    if (!encoder || !header || !kept.some(({ kind }) => kind === "keyframe")) {
      const cut = `The tape is cut at byte ${source.size}, before its first tick.`;
      const { message, offset } = found.problems[0] ?? { message: cut, offset: source.size };
      throw new DoOverError("damaged", `${message} No tick can be recovered.`, { offset });
    }
    const parts = this.known.filter(({ kind }) => kind !== "notes");
    const takes = missingTakes(parts, this.facts);
    const facts = [...this.facts, ...takes.facts];
    for (const fact of facts) encoder.fact(fact);
    encoder.end();

    const copy = new TapeFile(source, { header, entries: kept, facts, complete: true });
    const { lost, lostFromDiscardedTakes } = lostTicks(parts, copy);
    const copied = new Set(kept.filter(({ kind }) => kind === "notes").map(keyOf));
    const lostNotes = merged(
      this.known
        .filter((entry) => entry.kind === "notes" && !copied.has(keyOf(entry)))
        .map(({ fromTick, toTick }) => [fromTick, toTick]),
    );
    const lastKnown = Math.max(copy.timeline().last.toTick, lost.at(-1)?.[1] ?? 0);
    const lostRanges = lost.length + lostFromDiscardedTakes.length + lostNotes.length;
    return {
      losses: lostRanges > 0 || lostHeader || lostUnlisted,
      finished,
      kept: copy.timeline().stretches(),
      lost,
      lostAfter: this.afterDamage ? lastKnown : null,
      lostFromDiscardedTakes,
      lostNotes,
      lostHeader,
      lostUnlisted,
      unplacedTakes: takes.unplaced,
      ...found,
    };
  }

  private begin(header: TapeHeader): void {
    this.encoder = new TapeEncoder(header, (bytes) => this.pending.push(bytes), this.version);
    this.header = header;
  }

  private know(entry: Entry): void {
    this.known.push({ ...entry, afterDamage: this.afterDamage });
    this.finished = false;
    if (entry.kind !== "notes") this.afterDamage = false;
  }

  /** The start of a cut segment has no checksum, but is believed if it follows on exactly. */
  private noteCut(cut: TapeRecord): void {
    const last = this.known.findLast(({ kind }) => kind !== "notes");
    try {
      const [entry] = splitRecord(cut);
      if (entry.take === last?.take && entry.fromTick === last.toTick) this.know(entry);
    } catch {
      // The cut is inside the extent.
    }
  }

  private async copy(entry: Entry, body: Uint8Array): Promise<void> {
    await this.checker.check(entry, body);
    if (!this.encoder && entry.kind === "keyframe") {
      const kind = valueAt(this.checker.world, ["room"]) === undefined ? "world" : "room";
      this.begin({ id: "recovered", kind, createdAt: 0 });
      this.lostHeader = true;
    }
    if (!this.encoder) return;
    this.encoder.add(entry, body);
    this.kept.push(entry);
  }
}

/** Whether a file whose first bytes are wrong has an intact record near either end. */
async function holdsRecords(source: ByteSource): Promise<boolean> {
  const length = Math.min(source.size, SAMPLE_BYTES);
  if (length < PREAMBLE_BYTES + END_BYTES) return false;
  for (const offset of new Set([0, source.size - length])) {
    const sample = bytesSource(await source.read(offset, length));
    for await (const item of new Salvager(sample).records()) if (!("error" in item)) return true;
  }
  return false;
}

/** Writes a sound, finished tape that holds everything intact in `source`. */
export async function recoverTape(
  source: ByteSource,
  write: (bytes: Uint8Array) => void | Promise<void>,
  onProgress?: (fraction: number) => void,
): Promise<Recovery> {
  const salvager = new Salvager(source, onProgress);
  const rescue = new Rescue(await salvager.version());
  const start = await source.read(0, Math.min(source.size, PREAMBLE_BYTES));
  try {
    checkPreamble(start);
  } catch (error) {
    if ((error as DoOverError).code === "newer_format" || !(await holdsRecords(source)))
      throw error;
    rescue.found.add(new Error("it does not start as a tape does"), 0);
  }
  let written = 0;
  const flush = async (): Promise<void> => {
    written = rescue.size;
    await write(concatBytes(rescue.pending.splice(0)));
  };
  for await (const item of salvager.records()) {
    if ("error" in item) rescue.damaged(item);
    else await rescue.take(item);
    if (rescue.size - written >= BATCH_BYTES) await flush();
  }
  const recovery = rescue.finish(source);
  await flush();
  return recovery;
}
