import {
  DoOverError,
  GhostManager,
  TapePlayer,
  openTape,
  type Marker,
  type Path,
  type Position,
  type Take,
  type Tape,
  type TapeSource,
} from "doover/tape";
import { Emitter } from "../../../shared/emitter.js";
import { messageOf } from "../../../shared/errors.js";
import { snapshotOf } from "./files.js";
import { followGrowth } from "./growth.js";
import { clip } from "./values.js";

type Signal =
  /** Another tape is shown. `take` follows it. */
  | "tape"
  | "take"
  /** The shown take has more ticks, or `isLive` has changed. */
  | "grown"
  | "unsynced"
  | "coordinates"
  /** The tick or the transport changed. Sent at most once for each frame of the screen. */
  | "frame"
  | "events"
  | "ghosts"
  | "notices"
  | "followed"
  | "plotted";

export interface OpenOptions {
  at?: Position;
  take?: number;
  /** Its id in the list of tapes. */
  id?: string;
  /** What to call it if it has no name. */
  title?: string;
  /** What is wrong with the link that asked for it. */
  complaint?: string;
}

export const SPEEDS = [0.25, 0.5, 1, 2, 4];
/** After a longer gap the tab was hidden, and play does not leap to catch up. */
const LONGEST_FRAME_MS = 250;

/** What every part of the viewer looks at and acts on: one player, and what is picked out in it. */
export class ViewerModel {
  readonly player = new TapePlayer();
  readonly ghosts = new GhostManager({ opacity: 0.7 });
  /** By topic, so that a fault which repeats is said once. */
  readonly notices = new Map<string, string>();
  id: string | undefined;
  title = "";
  markers: Marker[] = [];
  followed: { key: string; path: Path; label: string } | undefined;
  /** With the tick and take at which it was chosen, which say whose any index in its path is. */
  plotted: { path: Path; world: boolean; tick: number; take: number } | undefined;
  /** The State and Tick tabs show a room's whole world. */
  unsynced = false;
  /** Names the parts of things that are rows, as `findPositions` takes it. */
  coordinates = "";
  /** The tape has been seen to grow lately. */
  isLive = false;
  private following = new AbortController();
  /** Aborted when another tape or take is shown, which ends the work on this one. */
  private showing = new AbortController();
  private readonly signals = new Emitter<Record<Signal, void>>((error) => reportError(error));
  /** How many takes the tape had, and where the shown one ended, when it last grew. */
  private head = { takes: 0, tick: 0 };
  /** Play had reached a do-over that no tick has followed yet. */
  private waitsToPlay = false;
  private announced: Tape | undefined;
  private opens = 0;
  private waking = false;
  private lastFrameAt = 0;

  constructor() {
    for (const name of ["tick", "started", "paused", "stopped", "ended"] as const) {
      this.player.on(name, () => {
        this.waitsToPlay = false;
        this.wake();
      });
    }
    this.player.on("started", () => {
      this.lastFrameAt = performance.now();
      this.clearFailures();
    });
    this.player.on("error", (error) => this.cannotRead(`after tick ${this.player.tick}`, error));
  }

  get tape(): Tape | undefined {
    return this.player.tape;
  }

  get signal(): AbortSignal {
    return this.showing.signal;
  }

  get take(): Take | undefined {
    return this.tape?.info.takes.find(({ take }) => take === this.player.take);
  }

  /** The first and last ticks of the shown take. */
  get range(): [first: number, last: number] {
    const { firstTick = 0, headTick = 0 } = this.tape?.info ?? {};
    return [firstTick, this.take?.discarded ? this.take.headTick : headTick];
  }

  on(signal: Signal, listener: () => void): void {
    this.signals.on(signal, listener);
  }

  emit(signal: Signal): void {
    this.signals.emit(signal, undefined);
  }

  /** Shows a notice, or with no text takes it down. */
  say(topic: string, text?: string): void {
    if (this.notices.get(topic) === text) return;
    if (text) this.notices.set(topic, text);
    else this.notices.delete(topic);
    this.emit("notices");
  }

  /** Drops any opening that is under way. The result says whether this is still the latest. */
  beginOpening(): () => boolean {
    const turn = ++this.opens;
    this.clearFailures();
    return () => turn === this.opens;
  }

  /** Shows a tape. One that cannot be opened is reported, and the old one stays. */
  async open(source: TapeSource | Tape, options: OpenOptions = {}): Promise<void> {
    const isLatest = this.beginOpening();
    try {
      if (source instanceof File) source = await snapshotOf(source);
      const tape = Object(source).info ? (source as Tape) : await openTape(source as TapeSource);
      if (!isLatest()) return;
      const missed = await this.load(tape, options, isLatest);
      // A later open that has yet to land may still fail, and this tape would then stay.
      if (this.tape !== tape) return;
      this.showing.abort();
      this.showing = new AbortController();
      this.markers = tape.markers({ take: this.player.take });
      if (tape !== this.announced) {
        this.announced = tape;
        this.id = options.id;
        this.title = clip(String(tape.info.name ?? options.title ?? options.id ?? tape.info.id));
        this.followed = this.plotted = undefined;
        this.unsynced = this.isLive = false;
        this.following.abort();
        const { signal } = (this.following = new AbortController());
        if (typeof source === "string" || source instanceof URL)
          void followGrowth(tape, source, { signal, onChange: (isLive) => this.grown(isLive) });
        this.ghosts.clear();
        this.notices.clear();
        this.emit("tape");
      }
      this.head = { takes: tape.info.takes.length, tick: this.range[1] };
      this.say("seek", missed ?? options.complaint ?? this.shortOf(options.at));
      this.emit("take");
    } catch (error) {
      const what = clip(options.title ?? options.id ?? "that tape");
      if (isLatest()) this.say("open", `Cannot open ${what}. ${messageOf(error)}`);
      throw error;
    }
  }

  /** Shows another take of this tape: a discarded one from where it differs, unless told where. */
  showTake(take: number, at?: number): void {
    const { tape } = this;
    at ??= tape?.info.takes.find((other) => other.take === take)?.discarded?.toTick;
    if (tape)
      this.open(tape, { take, at: tape.file.timeline(take).clamp(at ?? this.player.tick) }).catch(
        () => undefined,
      );
  }

  seek(position: Position): void {
    this.move(typeof position === "number" ? `at tick ${position}` : "there", () =>
      this.player.seek(position),
    );
  }

  step(ticks: number): void {
    this.move(`at tick ${this.player.tick + ticks}`, () => this.player.step(ticks));
  }

  /** Moves by match time, and by at least one tick. */
  skip(ms: number): void {
    const { tape, tick, take, timeMs } = this.player;
    this.move("there", async () => {
      const target = await (tape as Tape).tickAt(timeMs + ms, { take });
      await this.player.seek(target === tick ? tick + Math.sign(ms) : target);
    });
  }

  toMarker(direction: 1 | -1): void {
    const { tick } = this.player;
    const marker =
      direction > 0
        ? this.markers.find((other) => other.tick > tick)
        : this.markers.findLast((other) => other.tick < tick);
    if (marker) this.seek(marker.tick);
  }

  togglePlay(): void {
    if (this.player.status === "playing") this.player.pause();
    else if (this.tape) this.player.play();
  }

  setSpeed(speed: number | undefined): void {
    this.player.speed = speed ?? this.player.speed;
    this.wake();
  }

  follow(thing: ViewerModel["followed"]): void {
    this.followed = thing;
    this.emit("followed");
    this.wake();
  }

  plot(field: ViewerModel["plotted"]): void {
    this.plotted = field;
    this.emit("plotted");
  }

  nameCoordinates(text: string): void {
    this.coordinates = text;
    this.emit("coordinates");
    this.wake();
  }

  showUnsynced(on: boolean): void {
    this.unsynced = on;
    this.emit("unsynced");
    this.wake();
  }

  /** Asks for a `frame`, and for more while the tape plays. */
  wake(): void {
    if (this.waking) return;
    this.waking = true;
    requestAnimationFrame(() => {
      const now = performance.now();
      void this.player.update(Math.min(LONGEST_FRAME_MS, now - this.lastFrameAt));
      this.lastFrameAt = now;
      this.waking = false;
      if (this.player.status === "playing") this.wake();
      if (this.tape) this.emit("frame");
    });
  }

  /** Someone who has moved on has no more need of what went wrong before. */
  private clearFailures(): void {
    for (const topic of ["open", "seek"]) this.say(topic);
  }

  /** Says why the player is not at the tick that was asked for. */
  private shortOf(at: Position | undefined): string | undefined {
    const { tick } = this.player;
    if (typeof at !== "number" || at === tick) return undefined;
    const [first, last] = this.range;
    const why = at < first || at > last ? `the ticks are ${first} to ${last}` : "it is lost";
    return `There is no tick ${at}: ${why}. Showing tick ${tick} instead.`;
  }

  /** Whoever had reached the end of a growing tape goes on with it, also through a do-over. */
  private grown(isLive: boolean): void {
    const { player, head } = this;
    const tape = this.tape as Tape;
    const { takes } = tape.info;
    const wasPlaying = player.status === "playing" || player.status === "ended";
    this.isLive = isLive;
    if (takes.length > head.takes) {
      const wasKept = player.take === takes[head.takes - 1]?.take;
      const take = wasKept ? tape.file.lastTake : player.take;
      const at = Math.min(player.tick, tape.file.survivesUntil(player.take, take));
      const goOn = (): void => {
        if (wasPlaying && player.tick < this.range[1]) player.play();
        else this.waitsToPlay = wasPlaying;
        this.emit("grown");
      };
      return void this.open(tape, { take, at }).then(goOn, () => undefined);
    }
    const [, last] = this.range;
    this.markers = tape.markers({ take: player.take });
    if (player.tick === head.tick && last > head.tick) {
      if (wasPlaying || this.waitsToPlay) player.play();
      else if (player.status === "paused") this.seek(last);
    }
    this.head = { takes: takes.length, tick: last };
    this.emit("grown");
    this.wake();
  }

  /** Lands at `at`, or else at the first keyframe that can be read, and then says why. */
  private async load(
    tape: Tape,
    options: OpenOptions,
    isLatest: () => boolean,
  ): Promise<string | undefined> {
    const { at, take } = options;
    try {
      return void (await this.player.load(tape, { at, take }));
    } catch (error) {
      if (!(error instanceof DoOverError) || error.code === "store_failed") throw error;
      const known = tape.info.takes.some((other) => other.take === take) ? take : undefined;
      for (const tick of tape.keyframes({ take: known })) {
        if (!isLatest()) break;
        const shown = await this.player.load(tape, { at: tick, take: known }).catch(() => null);
        if (shown) return `${error.message} Showing tick ${tick} instead.`;
      }
      throw error;
    }
  }

  private move(where: string, go: () => Promise<void>): void {
    if (!this.tape) return;
    go().then(
      () => this.clearFailures(),
      (error: unknown) => this.cannotRead(where, error),
    );
  }

  private cannotRead(where: string, error: unknown): void {
    const unreadable = error instanceof DoOverError && error.code === "damaged";
    const lead = unreadable ? `Nothing can be shown ${where}, but other ticks may be whole. ` : "";
    this.say("seek", lead + messageOf(error));
    this.wake();
  }
}
