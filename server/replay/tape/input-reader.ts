import { DoOverError } from "../../../shared/errors.js";
import type { TapeFile } from "../../../shared/tape/file.js";
import type { Note } from "../../../shared/tape/notes.js";
import { restoreMinusZeros } from "../../colyseus/inputs/minus-zeros.js";
import type { Input, Setup } from "../../colyseus/inputs/types.js";
import { MOST_CATCH_UP_STEPS } from "../../colyseus/room/step-loop.js";

/** What a room's tape starts from. It throws for a tape that cannot be replayed. */
export function setupOf(file: TapeFile): Setup {
  const { id, kind, setup, public: isPublic } = file.contents.header;
  const refuse = (why: string): never => {
    throw new DoOverError("wrong_tape", `Tape ${id} ${why}`);
  };
  if (kind === "inputs") refuse("is an InputRecorder's. Open it with `InputRecording.open`.");
  if (kind !== "room") refuse("is of a Recording, not a room, and has no inputs to replay.");
  if (isPublic) refuse("is a public copy, which has no inputs. Replay the full tape.");
  if (!setup) refuse("has no inputs: it was recorded with `recordInputs: false`.");
  const { seed, present, answers, redacted } = setup as Setup;
  if (typeof seed === "number" && [present, answers, redacted].every(Array.isArray))
    return setup as Setup;
  throw new DoOverError("damaged", `The setup of tape ${id} is not that of a room.`);
}

/** Whether it came to the room by itself. An answer that was given at once is part of what asked for it. */
export const arrives = ({ name, data }: Input): boolean =>
  name !== "tick" && name !== "ask" && (name !== "answer" || data.asked !== undefined);

/** A tape's inputs and tick lengths, read as a replay gets to them. */
export class InputReader {
  private readonly notes: AsyncGenerator<Note>;
  private readonly byTick = new Map<number, Input[]>();
  private readTo = -1;
  private segment = { fromTick: 0, toTick: 0, deltasMs: [] as readonly number[] };

  constructor(
    private readonly file: TapeFile,
    fromTick: number,
  ) {
    this.notes = file.notes(fromTick);
  }

  /** Makes ready a tick, those that may follow it at once, and the next, whose answers async code may ask for. */
  async readAhead(tick: number): Promise<void> {
    for (const earlier of this.byTick.keys()) if (earlier < tick) this.byTick.delete(earlier);
    while (this.readTo <= tick + MOST_CATCH_UP_STEPS) {
      const { value: note } = (await this.notes.next()) as IteratorResult<Note, undefined>;
      this.readTo = note?.tick ?? Infinity;
      if (note?.kind !== "input") continue;
      const inputs = this.byTick.get(note.tick) ?? [];
      const input = { name: note.name, data: Object(note.data) } as Input;
      restoreMinusZeros(input.data, input.data.minusZeros);
      inputs.push(input);
      this.byTick.set(note.tick, inputs);
    }
  }

  inputsAt(tick: number): Input[] {
    return this.byTick.get(tick) ?? [];
  }

  /** Its step came straight after the one before, with no chance for async code to go on between. */
  catchesUp(tick: number): boolean {
    return this.inputsAt(tick).some(({ name }) => name === "catchUp");
  }

  async lengthOf(tick: number): Promise<number> {
    if (tick > this.segment.toTick) {
      // A keyframe may stand for the tick, but only the segment before it knows how long it was.
      const timeline = this.file.timeline();
      let index = timeline.locate(tick);
      while (index > 0 && timeline.parts[index].kind === "keyframe") index--;
      const part = timeline.parts[index];
      const [{ deltasMs }] = await this.file.load([part]);
      this.segment = { fromTick: part.fromTick, toTick: part.toTick, deltasMs };
    }
    return this.segment.deltasMs[tick - this.segment.fromTick] ?? 0;
  }
}
