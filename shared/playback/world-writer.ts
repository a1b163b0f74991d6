import { TapeEncoder } from "../tape/encoder.js";
import type { Extent } from "../tape/entries.js";
import type { Fact, TapeHeader } from "../tape/facts.js";
import { NotesBuilder, type Note } from "../tape/notes.js";
import { TimeSlicer } from "../time-slicer.js";
import type { Moment } from "./walk.js";
import { WorldSegmenter, runSliced } from "./world-segmenter.js";

const NOTES_BYTES = 64 * 1024;

/** Puts parts, notes and facts together as a tape of one take. Calls must not overlap. */
export class PartWriter {
  private readonly encoder: TapeEncoder;
  private readonly slicer = new TimeSlicer();
  private notes = new NotesBuilder();

  constructor(header: TapeHeader, write: (bytes: Uint8Array) => void) {
    this.encoder = new TapeEncoder(header, write);
  }

  async part(extent: Extent, body: Uint8Array): Promise<void> {
    this.encoder.add(extent, body);
    if (extent.kind === "segment") await this.sealNotes();
  }

  /** Notes come in order of tick. */
  async note(note: Note): Promise<void> {
    this.notes.add(note);
    if (this.notes.byteLength >= NOTES_BYTES) await this.sealNotes();
  }

  fact(fact: Fact): void {
    this.encoder.fact(fact);
  }

  async end(): Promise<void> {
    await this.sealNotes();
    this.encoder.end();
  }

  private async sealNotes(): Promise<void> {
    const { notes } = this;
    if (notes.byteLength === 0) return;
    const ticks = { fromTick: notes.fromTick, toTick: notes.toTick, fromMs: 0, toMs: 0 };
    const body = await runSliced(this.slicer, notes.seal());
    this.encoder.add({ kind: "notes", take: 1, ...ticks, empty: false }, body);
    this.notes = new NotesBuilder();
  }
}

/** Turns a sequence of worlds into a tape of one take. */
export class WorldWriter extends PartWriter {
  private readonly segmenter = new WorldSegmenter((extent, body) => this.part(extent, body));

  /** Adds a later tick. After a gap, the tape goes on from a keyframe. */
  add(moment: Moment): Promise<void> {
    return this.segmenter.add(moment);
  }

  override async end(): Promise<void> {
    await this.segmenter.end();
    await super.end();
  }
}
