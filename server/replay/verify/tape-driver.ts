import type { Tape } from "../../../shared/playback/tape.js";
import { Cursor } from "../../../shared/timeline/cursor.js";
import { REDACTED } from "../../../shared/world/plain.js";
import type { Answer, Input } from "../../colyseus/inputs/types.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import { RANDOM_UUID } from "../../time/globals.js";
import type { HeadlessRoom } from "../headless/room.js";
import { ignoringThrow } from "../headless/sandbox.js";
import { ensure } from "../hidden/cells.js";
import { InputApplier } from "../tape/input-applier.js";
import { InputReader, setupOf } from "../tape/input-reader.js";
import { createAsRecorded, openAtFirstTick } from "../tape/opening.js";
import { RecordedExternals, outcomeOf } from "../tape/recorded-externals.js";
import { ReplayedPlayers } from "../tape/replayed-players.js";
import type { Driver } from "./driver.js";

const INTERRUPTING = new Set(["join", "drop", "leave", "reconnect", "expire", "roster"]);
/** Nobody reads the patches. They only keep Colyseus's lists of changes short. */
const PATCH_TICKS = 16;

interface TapeTick {
  inputs: Input[];
  isStep: boolean;
  lengthMs: number;
}

/** Plays the clients as a tape's were played. The check's tick 1 is the one after the tape's first. */
export class TapeDriver implements Driver {
  interrupted = false;
  private readonly firstTick: number;
  private readonly reader: InputReader;
  private readonly players: ReplayedPlayers;
  private readonly applier: InputApplier;
  private readonly ticks: TapeTick[] = [];
  /** By name, in order. One that came later on the tape comes at once here, so that a rewind may cross it. */
  private readonly answers = new Map<string, Answer[]>();
  private beganMs = 0;

  constructor(
    private readonly headless: HeadlessRoom,
    private readonly tape: Tape,
    private readonly remark: (note: string) => void,
    private readonly onSeated: () => void,
  ) {
    const { file } = tape;
    [[this.firstTick]] = file.timeline().stretches();
    this.reader = new InputReader(file, this.firstTick + 1);
    this.players = new ReplayedPlayers(headless, undefined, remark);
    const unused = new RecordedExternals(remark);
    this.applier = new InputApplier(headless, file, this.players, unused, remark);
  }

  async create(): Promise<void> {
    const { headless, tape, players, remark, onSeated } = this;
    const keep = (answer: Answer): number =>
      ensure(this.answers, answer.name, () => []).push(answer);
    setupOf(tape.file).answers.forEach(keep);
    for await (const { kind, name, data } of tape.file.notes(this.firstTick + 1))
      if (kind === "input" && name === "answer") keep(Object(data) as Answer);
    for (const answers of this.answers.values()) answers.reverse();
    const cursor = new Cursor(tape.file.timeline());
    await tape.file.seek(cursor, this.firstTick);
    await createAsRecorded(headless, tape, cursor.world, undefined);
    await openAtFirstTick({ headless, tape, cursor, players, remark, onSeated });
  }

  async seat(): Promise<void> {}

  answerFor(name: string): (() => unknown) | undefined {
    const answer = this.answers.get(name)?.pop();
    if (!answer || (name === RANDOM_UUID && answer.value === REDACTED)) return undefined;
    return answer.asked ? async () => outcomeOf(answer) : () => outcomeOf(answer);
  }

  async interruptsAfter(tick: number): Promise<boolean> {
    return (await this.read(tick + 1)).inputs.some(({ name }) => INTERRUPTING.has(name));
  }

  async send(tick: number): Promise<boolean> {
    this.beganMs = this.headless.parts.context.clock.elapsedMs;
    const { inputs } = await this.read(tick);
    for (const { name, data } of inputs) {
      this.interrupted ||= INTERRUPTING.has(name);
      this.passUntil(data.ms ?? 0);
      // The game may keep what it is given, and change it.
      await this.applier.apply({ name, data: { ...structuredClone(data), ms: 0 } } as Input);
      await flushMicrotasks();
    }
    // A reconnection is only finished on the next turn of the event loop.
    if (this.interrupted) await new Promise(setImmediate);
    return inputs.some(({ name }) => name === "message");
  }

  advance(tick: number): void {
    const { headless } = this;
    const { room, runtime, time, driver } = headless;
    const { isStep, lengthMs } = this.ticks[tick];
    const isFixed = runtime.runtimeState.loop?.fixed;
    if (!isStep) this.passUntil(lengthMs);
    else ignoringThrow(() => headless.advance(isFixed ? time.stepMs : this.leftOf(lengthMs)));
    if (tick % PATCH_TICKS === 0)
      driver.internals._serializer.applyPatches(room.clients, room.state);
  }

  /** The tape gives times from its last tick, and the room may have recorded others since. */
  private leftOf(ms: number): number {
    return Math.max(0, this.beganMs + ms - this.headless.parts.context.clock.elapsedMs);
  }

  private passUntil(ms: number): void {
    const { time, parts } = this.headless;
    time.wallMs += this.leftOf(ms);
    this.applier.passUntil(parts.context.clock.pendingMs + this.leftOf(ms));
  }

  private async read(tick: number): Promise<TapeTick> {
    if (this.ticks[tick]) return this.ticks[tick];
    const onTape = this.firstTick + tick;
    await this.reader.readAhead(onTape);
    const all = this.reader.inputsAt(onTape);
    return (this.ticks[tick] = {
      inputs: all.filter(({ name }) => name !== "tick" && name !== "ask" && name !== "answer"),
      isStep: all.every(({ name }) => name !== "tick"),
      lengthMs: await this.reader.lengthOf(onTape),
    });
  }
}
