import { Emitter } from "../emitter.js";
import { DoOverError, asDoOverError, messageOf } from "../errors.js";
import { limits } from "../limits.js";
import type { Note } from "../tape/notes.js";
import type { TapeSource } from "../tape/sources.js";
import { TIME_SLACK_MS } from "../timeline/timeline.js";
import { checksumOf } from "../world/checksum.js";
import { decodeMessage, sentMessageOf } from "./messages.js";
import { eventOf } from "./notes.js";
import type { Place, PlayerEvents, PlayerOptions, PlayerStatus } from "./player-types.js";
import { PrefetchingCursor, type Stretch } from "./prefetching-cursor.js";
import { markerNamed, type Position, type TakeOption } from "./range.js";
import { Tape, openTape } from "./tape.js";

/** Plays a tape in a world of its own. It has no UI and no timer: call `update` from your loop. */
export class TapePlayer<State = unknown> {
  loop: boolean;
  validate: boolean;
  private rate = 1;
  private phase: PlayerStatus = "empty";
  private loaded: { tape: Tape; reader: PrefetchingCursor } | undefined;
  private clockMs = 0;
  /** Counts loads and seeks, so that work which one of them overtook is dropped. */
  private epoch = 0;
  private loads = 0;
  /** The tick that a seek is waiting for, from which a step counts. */
  private goal: number | undefined;
  private busy: Promise<void> | undefined;
  /** The messages on the way to the next tick that play has passed already. */
  private passed = new Set<Note>();
  private readonly listeners = new Emitter<PlayerEvents>((cause, name) => {
    const message = `A "${name}" listener threw: ${messageOf(cause)}`;
    if (name === "error") console.error(cause);
    else this.report(new DoOverError("listener_failed", message, { cause }));
  });

  constructor({ speed = 1, loop = false, validate = false }: PlayerOptions = {}) {
    this.speed = speed;
    this.loop = loop;
    this.validate = validate;
  }

  get status(): PlayerStatus {
    return this.phase;
  }

  /** A seek, or play, is waiting for bytes. */
  get loading(): boolean {
    return this.busy !== undefined;
  }

  get tape(): Tape | undefined {
    return this.loaded?.tape;
  }

  get take(): number {
    return this.loaded?.reader.take ?? 0;
  }

  get tick(): number {
    return this.loaded?.reader.cursor.tick ?? 0;
  }

  /** The match time of the shown tick. */
  get timeMs(): number {
    return this.loaded?.reader.cursor.timeMs ?? 0;
  }

  /** The match time that play has reached, which may lie between two ticks. */
  get playheadMs(): number {
    return this.clockMs;
  }

  /** What `tape.stateAt(tick)` gives. It is made once for each tick that you read it at. */
  get state(): State {
    return this.need().reader.state as State;
  }

  /** What `tape.worldAt(tick)` gives. */
  get world(): unknown {
    return this.need().reader.world;
  }

  get speed(): number {
    return this.rate;
  }

  set speed(times: number) {
    if (typeof times !== "number" || !(times >= limits.minSpeed && times <= limits.maxSpeed)) {
      const message = `Speed is a number from ${limits.minSpeed} to ${limits.maxSpeed}, not ${times}.`;
      throw new DoOverError("bad_argument", message);
    }
    this.rate = times;
  }

  /** Adds a listener, and returns a function that removes it. */
  on<Name extends keyof PlayerEvents>(
    name: Name,
    listener: (payload: PlayerEvents[Name]) => void,
  ): () => void {
    return this.listeners.on(name, listener);
  }

  /** Shows the first tick of a tape, or the position `at`. On failure the old tape stays. */
  async load(
    source: TapeSource | Tape,
    options: TakeOption & { at?: Position } = {},
  ): Promise<Tape> {
    const turn = ++this.loads;
    const tape = source instanceof Tape ? source : await openTape(source);
    const reader = new PrefetchingCursor(tape.file, options.take ?? tape.file.lastTake);
    await tape.file.seek(reader.cursor, await locate(tape, reader, options.at ?? 0));
    if (turn !== this.loads) return tape;
    this.unload();
    this.loaded = { tape, reader };
    this.phase = "stopped";
    this.landed(reader);
    return tape;
  }

  unload(): void {
    const wasPlaying = this.phase === "playing";
    const place = this.place();
    this.loads++;
    this.epoch++;
    this.loaded = this.goal = this.busy = undefined;
    this.clockMs = 0;
    this.phase = "empty";
    if (wasPlaying) this.listeners.emit("stopped", place);
  }

  /** Plays on from the shown tick, or from the start when that is the last. */
  play(): void {
    const { reader } = this.need();
    if (this.phase === "playing") return;
    if ((this.goal ?? this.tick) === reader.last.toTick) {
      this.seek(0).catch((error: unknown) => this.fail(error));
    }
    this.become("playing", "started");
  }

  pause(): void {
    if (this.phase === "playing") this.become("paused", "paused");
  }

  /** Halts, and goes back to the first tick. */
  async stop(): Promise<void> {
    this.need();
    const was = this.phase;
    this.phase = "stopped";
    await this.go(0);
    if (was !== "stopped" && this.phase === "stopped") this.listeners.emit("stopped", this.place());
  }

  /** Goes to a tick, a marker or `{ timeMs }`, stopping at either end. Of seeks that pile up, the last wins. */
  seek(position: Position): Promise<void> {
    if (this.phase === "ended" || this.phase === "stopped") this.phase = "paused";
    return this.go(position);
  }

  /** Goes to the keyframe nearest a tick, which is the cheapest place to go. */
  async seekKeyframe(tick = this.tick): Promise<void> {
    await this.seek(this.need().tape.nearestKeyframe(tick, { take: this.take }));
  }

  /** Pauses, and moves by some ticks, forward or back. */
  async step(ticks = 1): Promise<void> {
    const { reader } = this.need();
    if (!Number.isInteger(ticks)) {
      throw new DoOverError("bad_argument", `A step is a whole number of ticks, not ${ticks}.`);
    }
    this.pause();
    const from = this.goal ?? this.tick;
    const tick = ticks > 0 ? reader.atOrAfter(from + ticks) : from + ticks;
    await this.seek(tick);
    if (ticks !== 1 || tick === from || !this.wantsNotes()) return;
    while (!reader.stretchAt(tick, true)) await reader.fetch(tick, true);
    if (this.loaded?.reader === reader)
      this.announce(reader.stretchAt(tick, true) as Stretch, tick);
  }

  /**
   * Lets `deltaMs` of real time pass. What is at hand is played at once. The promise, which never
   * rejects, resolves when the rest has been fetched and played; calls until then pass no time.
   */
  update(deltaMs: number): Promise<void> {
    if (typeof deltaMs !== "number" || !Number.isFinite(deltaMs)) {
      throw new DoOverError("bad_argument", `update needs milliseconds, not ${deltaMs}.`);
    }
    if (this.busy) return this.busy;
    if (!this.loaded || this.phase !== "playing") return Promise.resolve();
    const { reader } = this.loaded;
    const { epoch } = this;
    const run = { untilMs: this.clockMs + Math.max(0, deltaMs) * this.rate };
    const current = (): boolean => this.epoch === epoch && this.phase === "playing";
    const from = this.tick;
    let waited = false;
    const work = async (): Promise<void> => {
      for (let wait = this.advance(reader, run, current); wait;) {
        waited = true;
        const move = await wait;
        if (current()) move?.();
        wait = this.advance(reader, run, current);
      }
    };
    const done = work().catch(async (error: unknown) => {
      await reader.recover(from).catch(() => undefined);
      if (this.epoch === epoch) this.fail(error);
    });
    return waited ? this.hold(done) : done;
  }

  /** Plays as far as it can without waiting, and returns what it then waits for. */
  private advance(
    reader: PrefetchingCursor,
    run: { untilMs: number },
    current: () => boolean,
  ): Promise<(() => void) | void> | undefined {
    const { cursor, file, first, last } = reader;
    while (current()) {
      let tick = first.fromTick;
      let arrive = (): void => {
        const lengthMs = last.toMs - first.fromMs;
        run.untilMs = first.fromMs + (Math.max(0, run.untilMs - last.toMs) % lengthMs);
        this.landed(reader);
        this.listeners.emit("looped", this.place());
      };
      if (cursor.tick < last.toTick) {
        const next = (tick = reader.atOrAfter(cursor.tick + 1));
        const stretch = reader.stretchAt(next, this.wantsNotes());
        if (!stretch) return reader.fetch(next, this.wantsNotes());
        reader.readAhead(stretch, this.wantsNotes());
        const timeMs = reader.timeOf(stretch, next);
        // Nothing can be shown of ticks that were lost, so their time is skipped.
        if (next > cursor.tick + 1) run.untilMs = Math.max(run.untilMs, timeMs);
        if (timeMs > run.untilMs + TIME_SLACK_MS) {
          this.clockMs = run.untilMs;
          this.passMessages(stretch.notes?.get(next) ?? [], run.untilMs - cursor.timeMs);
          return undefined;
        }
        arrive = (): void => {
          const { passed } = this;
          this.landed(reader);
          this.announce(stretch, next, passed);
        };
      } else if (!this.loop || last.toMs <= first.fromMs) {
        this.become("ended", "ended");
        return undefined;
      } else if (run.untilMs <= last.toMs + TIME_SLACK_MS) {
        return undefined;
      }
      if (!file.seekNow(cursor, tick)) {
        return file.prepare(cursor, tick).then((move) => () => (move(), arrive()));
      }
      arrive();
    }
    return undefined;
  }

  private async go(position: Position): Promise<void> {
    const { tape, reader } = this.need();
    const found = locate(tape, reader, position);
    const epoch = ++this.epoch;
    const from = this.tick;
    this.goal = typeof found === "number" ? found : undefined;
    const earlier = this.busy;
    try {
      if (!earlier && typeof found === "number" && reader.file.seekNow(reader.cursor, found)) {
        this.goal = undefined;
        return this.landed(reader);
      }
      const work = async (): Promise<void> => {
        const [tick] = await Promise.all([found, earlier]);
        if (this.epoch !== epoch) return;
        const move = await reader.file.prepare(reader.cursor, tick);
        if (this.epoch !== epoch) return;
        move();
        this.goal = this.busy = undefined;
        this.landed(reader);
      };
      await this.hold(work());
      while (this.epoch !== epoch && this.busy) await this.busy;
    } catch (error) {
      if (this.epoch === epoch) this.goal = undefined;
      await reader.recover(from);
      throw error;
    }
  }

  /** Keeps `update` and later seeks waiting until `work` is over. */
  private hold(work: Promise<void>): Promise<void> {
    const free = (): void => {
      if (this.busy === busy) this.busy = undefined;
    };
    const busy: Promise<void> = work.then(free, free);
    this.busy = busy;
    return busy.then(() => work);
  }

  private landed({ cursor }: PrefetchingCursor): void {
    this.clockMs = cursor.timeMs;
    if (this.passed.size > 0) this.passed = new Set();
    const { tick, checksum: expected } = cursor;
    if (this.validate && expected !== undefined) {
      const actual = checksumOf(cursor.world);
      if (actual !== expected) this.listeners.emit("desync", { tick, expected, actual });
    }
    this.listeners.emit("tick", this.place());
  }

  /** In a room with no step loop, a message may come long before the tick that it is on the way to. */
  private passMessages(notes: readonly Note[], sinceTickMs: number): void {
    const { epoch } = this;
    for (const note of notes) {
      if (note.kind !== "message" || this.passed.has(note)) continue;
      const sent = sentMessageOf(note);
      if (this.epoch !== epoch || (sent.ms ?? Infinity) > sinceTickMs) return;
      this.passed.add(note);
      this.listeners.emit("message", decodeMessage(sent));
    }
  }

  private announce(stretch: Stretch, tick: number, passed?: Set<Note>): void {
    const { fault } = stretch;
    stretch.fault = undefined;
    if (fault) this.report(fault);
    for (const note of stretch.notes?.get(tick) ?? []) {
      if (note.kind !== "message")
        this.listeners.emit(note.kind === "event" ? "event" : "input", eventOf(note));
      else if (!passed?.has(note))
        this.listeners.emit("message", decodeMessage(sentMessageOf(note)));
    }
  }

  private wantsNotes(): boolean {
    const { listeners } = this;
    return listeners.has("event") || listeners.has("input") || listeners.has("message");
  }

  private become(phase: PlayerStatus, event: "started" | "paused" | "ended"): void {
    this.phase = phase;
    this.listeners.emit(event, this.place());
  }

  private fail(error: unknown): void {
    this.pause();
    this.report(asDoOverError(error, "store_failed", "Cannot play on"));
  }

  private report(error: DoOverError): void {
    if (this.listeners.has("error")) this.listeners.emit("error", error);
    else console.error(error);
  }

  private place(): Place {
    return { tick: this.tick, timeMs: this.timeMs };
  }

  private need(): { tape: Tape; reader: PrefetchingCursor } {
    if (this.loaded) return this.loaded;
    throw new DoOverError("wrong_state", "No tape is loaded. Await player.load(source) first.");
  }
}

/** Only a time has to be waited for. A tick that the tape lacks gives the nearest one that it has. */
function locate(
  tape: Tape,
  reader: PrefetchingCursor,
  position: Position,
): number | Promise<number> {
  const { timeline } = reader.cursor;
  if (typeof position === "number" && !Number.isNaN(position)) return timeline.clamp(position);
  if (typeof position !== "string") return tape.tickOf(position, { take: reader.take });
  return timeline.clamp(markerNamed(tape.markers({ take: reader.take }), position).tick);
}
