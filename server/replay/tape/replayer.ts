import type { Room } from "@colyseus/core";
import { DoOverError } from "../../../shared/errors.js";
import type { TapeEvent } from "../../../shared/playback/notes.js";
import type { Tape } from "../../../shared/playback/tape.js";
import type { TapePart } from "../../../shared/tape/entries.js";
import { isWhole, plainState } from "../../../shared/tape/layout.js";
import { asRecorded } from "../../../shared/tape/notes.js";
import { TimeSlicer } from "../../../shared/time-slicer.js";
import { Cursor } from "../../../shared/timeline/cursor.js";
import { TIME_SLACK_MS } from "../../../shared/timeline/timeline.js";
import { diffValues } from "../../../shared/world/diff.js";
import type { Mismatch, Nodes } from "../../../shared/world/mismatch.js";
import type { World } from "../../../shared/world/node.js";
import { formatPath } from "../../../shared/world/path.js";
import type { Answer, Setup } from "../../colyseus/inputs/types.js";
import { crashOf } from "../../control/crash-log.js";
import type { RunMode } from "../../control/run-mode.js";
import { liveWorld, snapshotOf } from "../../graph/live-world.js";
import type { LiveHistory } from "../../history/live-history.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import { isPromise } from "../../scheduling/task.js";
import type { DrivenRoom } from "../headless/driven-room.js";
import { createSandboxRoom, ignoringThrow, type RoomClass } from "../headless/sandbox.js";
import { compareRooms } from "./compare.js";
import { restoreHead } from "./first-tick.js";
import { InputApplier } from "./input-applier.js";
import { InputReader, arrives, setupOf } from "./input-reader.js";
import { createAsRecorded, openAtFirstTick, roomOptionsOf } from "./opening.js";
import { RecordedExternals } from "./recorded-externals.js";
import { ReplayedPlayers, type AuthSource } from "./replayed-players.js";
import type { Divergence, ReplayResult } from "./types.js";

const MOST_END_DIFFERENCES = 50;
const MOST_NOTES = 100;
/** Nobody reads a replay's patches. They only keep Colyseus's lists of changes short. */
const PATCH_TICKS = 16;
const BREATHE_TICKS = 512;

/** The window only serves to read the world, so it keeps as little as it can. */
export const SHORT_WINDOW = { windowSeconds: 1, restorePointMs: 0 };

export interface ReplayerOptions {
  auth?: AuthSource;
  /** Put over the recorded options of `onCreate`. */
  options?: object;
  onEvent?(event: TapeEvent): void;
  /** Set if the room has been created already: what answered it then. */
  externals?: RecordedExternals;
}

/** The tick that is being made, once all its inputs are in. */
interface Due {
  isStep: boolean;
  lengthMs: number;
}

/** Runs a tape's inputs through a room, and compares each tick with the recorded one. */
export class Replayer<R extends Room = Room> {
  readonly headless: DrivenRoom<R>;
  readonly result: ReplayResult;
  readonly firstTick: number;
  readonly lastTick: number;
  /** The last tick that has been made. Below the first, while the room is being created. */
  tick = -1;
  private readonly setup: Setup;
  private readonly reader: InputReader;
  private readonly cursor: Cursor<TapePart>;
  private readonly players: ReplayedPlayers;
  private readonly externals: RecordedExternals;
  private readonly applier: InputApplier;
  private readonly branchTicks: Set<number>;
  private live!: LiveHistory;
  private due: Due | undefined;
  private crashed = false;
  private finished = false;
  private disposing = false;

  constructor(
    /** Gives the room, running in that mode. */
    roomIn: (mode: RunMode) => DrivenRoom<R>,
    private readonly tape: Tape,
    private readonly options: ReplayerOptions,
  ) {
    const { file, info } = tape;
    this.setup = setupOf(file);
    [this.firstTick, this.lastTick] = file.timeline().stretches()[0];
    this.reader = new InputReader(file, this.firstTick + 1);
    this.cursor = new Cursor(file.timeline());
    this.branchTicks = new Set(file.commitTicks());
    this.result = {
      ...{ frames: 0, of: this.lastTick - this.firstTick, checked: 0 },
      ...{ divergedAt: null, divergence: null, endMatches: null, endDiff: [] },
      ...{ recordedError: info.errors[0] ?? null, threw: null, reproduced: false, notes: [] },
    };
    const answers = (this.externals = options.externals ?? new RecordedExternals(this.remark));
    const headless = roomIn({
      ask: (name, work, live) =>
        answers.ask(name, this.tick + 1, this.answersDue(), () => live(name, work)),
      // What pauses and do-overs did to the match is on the tape already.
      obeys: ({ name }) => this.disposing || name === "mark" || name === "list",
      onCaptureWanted: (kind) => this.offer(kind === "step"),
      onCrash: (error) => this.onCrash(error),
      onNote: (kind, name, data) => kind === "event" && this.onEvent(name, data),
      comebackOf: (sessionId) => this.players.comebacks.get(sessionId),
    });
    this.headless = headless;
    this.players = new ReplayedPlayers(headless, options.auth, this.remark);
    this.applier = new InputApplier(headless, file, this.players, answers, this.remark);
  }

  /** The replayed world, as of the last tick. */
  get world(): Nodes {
    return liveWorld(this.live.journal);
  }

  /** Creates the room, and brings it to the tape's first tick. */
  async open(): Promise<void> {
    const { headless, setup, cursor, firstTick, tape } = this;

    await tape.file.seek(cursor, firstTick);
    await this.reader.readAhead(firstTick);
    for (const path of setup.redacted) this.remark(`${path} was left off the tape.`);
    if (this.lastTick < tape.info.headTick)
      this.remark(`The tape lacks tick ${this.lastTick + 1}, so the replay ends before it.`);
    for (const { take, errors, discarded } of tape.info.takes) {
      const error = errors.find(({ tick }) => discarded && tick > tape.file.survivesUntil(take));
      if (!error) continue;
      this.remark(
        `The game threw "${error.message}" at tick ${error.tick} of take ${take}, which was discarded. To replay that take, cut it out with \`doover export --take ${take}\`.`,
      );
    }
    const { players, externals, remark } = this;
    // Those joins stand for others, in a room that was not as it is now.
    const onSeated = (): void => void (this.result.threw = null);
    if (!this.options.externals) await createAsRecorded(headless, tape, cursor.world, externals);
    await openAtFirstTick({ headless, tape, cursor, players, remark, onSeated });
    this.live = headless.parts.control.live as LiveHistory;
    this.tick = firstTick;

    this.compare();
  }

  /** Goes on to a tick or the end. It stops early, after the tick in which the game threw. */
  async play(toTick = Infinity): Promise<ReplayResult> {
    const { result } = this;
    this.crashed = false;
    const end = Math.min(toTick, this.lastTick);
    while (this.tick < end && !this.crashed) await this.playTick(end);
    if (this.tick === this.lastTick && !this.finished && toTick >= this.tick) await this.finish();
    const { threw, recordedError: recorded } = result;
    result.reproduced =
      threw !== null && threw.tick === recorded?.tick && threw.message === recorded.message;
    return result;
  }

  /** Goes on to a tick, and leaves the world as it was there. It stops at the first tick that differs. */
  async reach(toTick: number): Promise<void> {
    const slicer = new TimeSlicer();
    while (this.tick < toTick && this.result.divergedAt === null) {
      this.crashed = false;
      await this.playTick(toTick);
      if (slicer.due) await slicer.rest();
    }
    await flushMicrotasks();
    restoreHead(this.headless);
  }

  /** What the game throws on its way out is no part of the result. */
  dispose(): Promise<void> {
    this.disposing = true;
    return this.headless.abandon();
  }

  private async playTick(end: number): Promise<void> {
    const { reader, headless, applier } = this;
    const tick = this.tick + 1;
    await reader.readAhead(tick);
    const lengthMs = await reader.lengthOf(tick);
    const all = reader.inputsAt(tick);
    const inputs = all.filter(arrives);
    const due = { isStep: all.every(({ name }) => name !== "tick"), lengthMs };
    await this.leaveTick();
    for (const [i, input] of inputs.entries()) {
      if (i === inputs.length - 1 && !due.isStep) this.due = due;
      const work = applier.apply(input);
      if (isPromise(work)) await work;
      await flushMicrotasks();
    }
    if (this.tick < tick) this.due = due;
    if (due.isStep) this.step(lengthMs);
    else if (this.tick < tick) applier.passUntil(lengthMs);
    // Today's code may change nothing where the recorded code did. There is a tick all the same.
    if (this.tick < tick) this.capture(true, !due.isStep);
    const worlds = this.catchUp(end, lengthMs);

    const { file } = this.tape;
    const { room } = headless;
    for (const [i, world] of worlds.entries()) {
      if (this.result.divergedAt !== null) break;
      if (!file.seekNow(this.cursor, tick + i)) await file.seek(this.cursor, tick + i);
      this.compare(tick + i, world);
    }
    if (tick % PATCH_TICKS === 0)
      headless.driver.internals._serializer.applyPatches(room.clients, room.state);
    if (tick % BREATHE_TICKS === 0) await new Promise(setImmediate);
  }

  /** Runs the steps that the live loop ran back to back. Gives the world before them and after each. */
  private catchUp(end: number, lengthMs: number): Nodes[] {
    const worlds: Nodes[] = [];
    const goesOn = (): boolean =>
      this.tick < end && this.reader.catchesUp(this.tick + 1) && !this.branchTicks.has(this.tick);
    while (goesOn() && !this.crashed) {
      const { tick } = this;
      if (this.result.divergedAt === null) worlds.push(snapshotOf(this.live.journal));
      for (const input of this.reader.inputsAt(tick + 1).filter(arrives))
        void this.applier.apply(input);
      this.due = { isStep: true, lengthMs };
      this.step(lengthMs);
      if (this.tick === tick) this.capture(true, false);
    }
    return [...worlds, this.world];
  }

  /** Lets async code go on. Where a do-over came back to this tick, what that code did was undone. */
  private async leaveTick(): Promise<void> {
    await flushMicrotasks();
    if (this.branchTicks.has(this.tick)) restoreHead(this.headless);
  }

  private step(lengthMs: number): void {
    const { headless } = this;
    const { loop } = headless.runtime.runtimeState;
    const sinceMs = headless.parts.context.clock.pendingMs;
    const deltaMs = loop?.fixed ? headless.time.loop?.everyMs : undefined;
    ignoringThrow(() => headless.advance(deltaMs ?? lengthMs - sinceMs));
  }

  /** The room would record a tick now. It is taken if the tape has one here too. */
  private offer(always: boolean): void {
    const { due } = this;
    if (!due || due.isStep !== always) return;
    const { pendingMs } = this.headless.parts.context.clock;
    if (always || Math.abs(pendingMs - due.lengthMs) < TIME_SLACK_MS) this.capture(always, false);
  }

  private capture(always: boolean, thorough: boolean): void {
    const { live, due } = this;
    const before = live.headTick;
    if (due && !due.isStep) this.headless.parts.context.clock.pendingMs = due.lengthMs;
    live.capture(always, thorough);
    if (live.headTick === before) return;
    this.due = undefined;
    this.result.frames = ++this.tick - this.firstTick;
  }

  private compare(tick = this.tick, world = this.world): void {
    const { result } = this;
    const [first] = this.differences(1, tick, world);
    result.checked = tick - this.firstTick;
    if (first) Object.assign(result, { divergedAt: tick, divergence: first });
  }

  private differences(most: number, tick = this.tick, world = this.world): Divergence[] {
    const reseeded = this.branchTicks.has(tick);
    if (!isWhole(this.cursor.world, tick)) {
      const [recorded, replayed] = [this.cursor.world, world as World].map((one) =>
        plainState(one, "room"),
      );
      // Between restore points, a tape is true only of the synced state.
      return diffValues(recorded, replayed)
        .slice(0, most)
        .map(({ path, from, to }) => ({
          tick,
          path: formatPath(["state", ...path]),
          recorded: from,
          replayed: to,
        }));
    }
    return compareRooms(this.cursor.world, world, { most, reseeded }).map(
      ({ path, expected, actual }: Mismatch) => ({
        tick,
        path,
        recorded: expected,
        replayed: actual,
      }),
    );
  }

  private async finish(): Promise<void> {
    const { result, lastTick } = this;
    this.finished = true;
    await this.tape.file.seek(this.cursor, lastTick);
    result.endDiff = this.differences(MOST_END_DIFFERENCES);
    result.endMatches = result.endDiff.length === 0;
    // What came after the last tick made no other, but may be just what threw.
    await this.reader.readAhead(lastTick + 1);
    await this.leaveTick();
    for (const input of this.crashed ? [] : this.reader.inputsAt(lastTick + 1).filter(arrives)) {
      await this.applier.apply(input);
      await flushMicrotasks();
    }
  }

  private answersDue(): Answer[] {
    if (this.tick < 0) return this.setup.answers;
    const inputs = this.reader.inputsAt(this.tick + 1);
    return inputs.flatMap((input) => (input.name === "answer" ? input.data : []));
  }

  private onEvent(name: string, data: unknown): void {
    const copy = (): unknown => ignoringThrow(() => asRecorded(name, data));
    this.options.onEvent?.({ tick: this.tick + 1, name, data: copy() });
  }

  private onCrash(error: unknown): void {
    if (this.disposing) return;
    this.result.threw ??= crashOf(error, this.tick + 1);
    this.crashed = true;
  }

  private readonly remark = (note: string): void => {
    const { notes } = this.result;
    if (notes.length < MOST_NOTES && !notes.includes(note)) notes.push(note);
  };
}

/** A replay that stands at the tape's first tick. */
export async function openReplayer<R extends Room>(
  Class: RoomClass<R>,
  tape: Tape,
  options: ReplayerOptions,
): Promise<Replayer<R>> {
  const made = roomOptionsOf(tape, options.options);
  const doover = { ...made.doover, ...SHORT_WINDOW };
  const replayer = new Replayer(
    (mode) => createSandboxRoom(Class, { ...made, doover }, mode),
    tape,
    options,
  );
  try {
    await replayer.open();
    return replayer;
  } catch (error) {
    await replayer.dispose().catch(() => undefined);
    throw error;
  }
}

/** Refuses a tick that a replay cannot go on to. */
export function checkTarget({ tick }: Replayer, toTick: unknown): void {
  if (toTick === undefined || toTick === Infinity) return;
  if (Number.isInteger(toTick) && (toTick as number) >= tick) return;
  const message = `A replay at tick ${tick} cannot go to ${String(toTick)}: give a whole number, ${tick} or more. To go back, start another.`;
  throw new DoOverError("bad_argument", message);
}
