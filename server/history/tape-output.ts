import { DoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { TapeEncoder } from "../../shared/tape/encoder.js";
import type { Extent } from "../../shared/tape/entries.js";
import type { Fact, TapeHeader } from "../../shared/tape/facts.js";
import type { TapeFile } from "../../shared/tape/file.js";
import { infoOf, type TapeInfo } from "../../shared/tape/info.js";
import { FORMAT_VERSION } from "../../shared/tape/records.js";
import { TimeSlicer } from "../../shared/time-slicer.js";
import type { TapeStore } from "../stores/store.js";
import { TapeWriter } from "../stores/writer.js";

export interface TapeListener {
  onError(error: DoOverError): void;
  onDurable(): void;
}

/** The tape of one recording: what goes on it, and how much of that is safe. */
export class TapeOutput {
  readonly id: string;
  durableTick = -1;
  /** For a resumed match: what its earlier tape said. */
  earlier: Pick<TapeInfo, "metadata" | "audit"> | undefined;
  private readonly writer: TapeWriter;
  private readonly encoder: TapeEncoder;
  private take = 0;
  private skipping = false;
  /** The first tick that was left off because the store had fallen too far behind. */
  private lostFrom = Infinity;
  private indexedSize = 0;

  constructor(
    store: TapeStore,
    header: TapeHeader,
    /** A resumed match makes its tape before its history, which then takes this over. */
    public listener: TapeListener,
  ) {
    this.id = header.id;
    // Encoded before the tape is created, so that bad metadata leaves no file.
    let write = (bytes: Uint8Array): void => void first.push(bytes);
    const first: Uint8Array[] = [];
    this.encoder = new TapeEncoder(header, (bytes) => write(bytes), FORMAT_VERSION);
    this.writer = new TapeWriter({
      store,
      id: header.id,
      onError: (error) => this.listener.onError(error),
      onDurable: (tick) => {
        this.durableTick = tick;
        this.listener.onDurable();
      },
    });
    write = (bytes) => this.writer.write(bytes);
    first.forEach(write);
  }

  get byteLength(): number {
    return this.encoder.size;
  }

  /** The store has caught up after ticks were left off, and the tape can go on from a keyframe. */
  get wantsKeyframe(): boolean {
    return this.skipping && this.writer.backlogBytes < limits.backlogBytes / 2;
  }

  /** Begins the tape with all that another holds. It resolves once that is safe. */
  async copyFrom(file: TapeFile): Promise<void> {
    const { entries, facts } = file.contents;
    const slicer = new TimeSlicer();
    const { metadata, audit } = infoOf(file);
    this.earlier = { metadata, audit };
    for (const fact of facts) this.fact(fact);
    for await (const [entry, body] of file.bodies(entries)) {
      this.encoder.add(entry, body);
      if (this.writer.backlogBytes > limits.backlogBytes / 4) await this.flushed();
      else if (slicer.due) await slicer.rest();
    }
    this.writer.checkpoint(file.timeline().last.toTick);
    await this.flushed();
  }

  add(extent: Extent, body: Uint8Array): void {
    const beginsTake = extent.kind === "keyframe" && extent.take > this.take;
    if (beginsTake) this.branch(extent);
    else if (extent.kind === "keyframe" && this.wantsKeyframe) this.skipping = false;
    else if (!this.skipping && this.writer.backlogBytes > limits.backlogBytes)
      this.fallBehind(extent);
    if (this.skipping) return;
    this.encoder.add(extent, body);
    if (extent.kind !== "notes") this.writer.checkpoint(Math.min(extent.toTick, this.lostFrom - 1));
  }

  fact(fact: Fact): void {
    this.encoder.fact(fact);
  }

  /** Makes the tape complete as it stands. */
  writeIndex(): void {
    if (this.indexedSize === this.encoder.size) return;
    this.encoder.end();
    this.indexedSize = this.encoder.size;
  }

  /** Resolves once everything written so far is safe. */
  flushed(): Promise<void> {
    return this.writer.flushed();
  }

  async close(): Promise<void> {
    this.writeIndex();
    await this.writer.close();
  }

  /** What to tell whoever saves, if the tape lacks ticks. */
  get loss(): DoOverError | undefined {
    if (this.lostFrom === Infinity) return undefined;
    const message = `Tape ${this.id} lacks ticks from ${this.lostFrom}: the store fell more than ${limits.backlogBytes} bytes behind. \`doover info\` lists them.`;
    return new DoOverError("store_failed", message);
  }

  discard(): Promise<void> {
    return this.writer.discard();
  }

  abandon(): void {
    this.writer.abandon();
  }

  /** A take's first keyframe is never left off: without it the discarded take would pass for the real one. */
  private branch({ take, fromTick }: Extent): void {
    this.take = take;
    this.skipping = false;
    if (fromTick < this.lostFrom) this.lostFrom = Infinity;
    this.durableTick = Math.min(this.durableTick, fromTick);
  }

  private fallBehind({ kind, fromTick }: Extent): void {
    this.skipping = true;
    this.lostFrom = Math.min(this.lostFrom, kind === "notes" ? fromTick : fromTick + 1);
    this.listener.onError(this.loss as DoOverError);
  }
}
