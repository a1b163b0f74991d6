import { DoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { isTable } from "../../shared/tape/info.js";
import { pack, unpack } from "../../shared/tape/pack.js";
import type { LiveHistory } from "../history/live-history.js";
import type { TapeOutput } from "../history/tape-output.js";
import type { ControlState } from "./control-state.js";

type Data = Record<string, unknown>;

const NONE = new Uint8Array(0);
/** What a fact takes besides its data. */
const FACT_BYTES = 32;

/** Puts what `annotate` is given on the tape. */
export class Annotations {
  /** What came before the first recording, as from `onCreate`. */
  private early: Data | undefined;
  /** For each tape: the bytes added so far, and the latest value of each key, encoded. */
  private readonly added = new WeakMap<
    TapeOutput,
    { bytes: number; values: Map<string, Uint8Array> }
  >();

  constructor(private readonly control: ControlState) {
    control.watchers.add(() => {
      const { early } = this;
      if (!early || !control.live?.tape) return;
      this.early = undefined;
      // A resumed match has its annotations already, and `onCreate` must not put the first ones back.
      if (control.live.take === 1) this.write(control.live, early);
    });
  }

  /** Bad data throws. Bad timing is only reported, as a host's `stop` must not make the game throw. */
  add(given: Data): void {
    const { stateData, context, tapeIds } = this.control;
    const { metadata, save } = context.settings;
    if (!isTable(given)) {
      const message = '`annotate` takes a plain object, such as `{ winner: "ann" }`.';
      throw new DoOverError("bad_argument", message);
    }
    if (metadata != null && !isTable(metadata)) {
      const message = "`annotate` adds keys to the `metadata` option, so make that a plain object.";
      throw new DoOverError("bad_argument", message);
    }
    const data = unpack(pack(given, "An annotation")) as Data;
    if (save === "never") return;
    const isOpen =
      stateData.state !== "idle" && !(stateData.state === "ended" && stateData.closing);
    if (isOpen && stateData.live.tape) this.write(stateData.live, data);
    else if (tapeIds.size === 0) this.early = { ...this.early, ...data };
    else {
      const message =
        "`annotate` came after the tape was saved, and is lost. Call it before `stop`.";
      context.reporter.fault(new DoOverError("wrong_state", message), "warn");
    }
  }

  /** The present tape's metadata: what it began with, and what has been added. */
  metadata(): unknown {
    const { stateData, context } = this.control;
    const tape = stateData.state === "idle" ? undefined : stateData.live.tape;
    const { metadata = null } = tape?.earlier ?? context.settings;
    const added = tape && this.added.get(tape);
    if (!added) return metadata;
    const entries = [...added.values.values()].map((packed) => unpack(packed) as [string, unknown]);
    return { ...(metadata as Data | null), ...Object.fromEntries(entries) };
  }

  /** Only what has changed is written, so a game may annotate in every step. */
  private write(live: LiveHistory, all: Data): void {
    const tape = live.tape as TapeOutput;
    const added = this.added.get(tape) ?? { bytes: 0, values: new Map<string, Uint8Array>() };
    this.added.set(tape, added);
    const changed = Object.entries(all)
      .map(([key, value]) => ({ key, value, packed: pack([key, value], "An annotation") }))
      .filter(({ key, packed }) => Buffer.compare(packed, added.values.get(key) ?? NONE) !== 0);
    if (changed.length === 0) return;
    const bytes = changed.reduce(
      (sum, { packed }) => sum + packed.length,
      added.bytes + FACT_BYTES,
    );
    if (bytes > limits.payloadBytes) {
      const message = `A tape takes ${limits.payloadBytes} bytes of annotations, and this one would pass that. Use \`event\` for what changes often.`;
      return this.control.context.reporter.fault(new DoOverError("limit", message), "warn");
    }
    added.bytes = bytes;
    for (const { key, packed } of changed) added.values.set(key, packed);
    const data = Object.fromEntries(changed.map(({ key, value }) => [key, value]));
    live.segmenter.fact({ kind: "metadata", data });
  }
}
