import { DoOverError } from "../../shared/errors.js";
import { keepOutOfWorlds } from "../graph/opaque.js";
import {
  RecordedBackend,
  UnrecordedBackend,
  type MatchBackend,
  type Standing,
} from "./backends.js";
import {
  checkMatchOptions,
  type MatchOptions,
  type MatchPhase,
  type MatchSettings,
} from "./options.js";

const CALLBACKS = {
  lobby: "onLobby",
  build: "onBuild",
  countdown: "onCountdown",
  round: "onRound",
  end: "onEnd",
  teardown: "onTeardown",
} as const;

/**
 * Runs a round-based game: its phases, who is still in, and the arena's size. It records from the
 * first countdown to the end, stands still in a pause, and rewinds with the world.
 */
export class Match {
  private readonly settings: MatchSettings;
  private readonly backend: MatchBackend;

  constructor(options: MatchOptions = {}) {
    const { doover, arena, seconds } = (this.settings = checkMatchOptions(options));
    const shrinksFor = arena?.overSeconds ?? seconds.round - (arena?.afterSeconds ?? 0);
    if (arena?.shrinkTo !== undefined && !(shrinksFor > 0 && shrinksFor < Infinity)) {
      const message = `Match: the arena cannot shrink over ${shrinksFor} s. Give "arena.overSeconds".`;
      throw new DoOverError("bad_option", message);
    }
    const wake = (): void => this.proceed();
    this.backend = doover
      ? new RecordedBackend(doover.parts.match, wake)
      : new UnrecordedBackend(wake);
    keepOutOfWorlds(this);
  }

  /** Null until `start`. */
  get phase(): MatchPhase | null {
    return this.backend.state.phase;
  }

  /** From 1, in a round and its countdown. It is 0 before the first. */
  get round(): number {
    return this.backend.state.round;
  }

  /** What is left of this phase's time: `Infinity` if it waits for `next`. */
  get remainingMs(): number {
    const { phase, beganMs } = this.backend.state;
    const lastsMs = phase ? this.settings.seconds[phase] * 1000 : Infinity;
    return Math.max(0, lastsMs - (this.backend.nowMs - beganMs));
  }

  /** Those who are still in, in order of joining. */
  get playing(): string[] {
    return this.those((standing) => standing === "in");
  }

  /** Those who came to watch, and those who are out until the next round. */
  get spectators(): string[] {
    return this.those((standing) => standing !== "in");
  }

  /** The arena's size now: `Infinity` without the `arena` option. */
  get arenaSize(): number {
    const { arena, seconds } = this.settings;
    if (arena?.shrinkTo === undefined) return arena?.size ?? Infinity;
    const { size, shrinkTo, afterSeconds = 0, overSeconds = seconds.round - afterSeconds } = arena;
    const { phase, beganMs, playedMs } = this.backend.state;
    const played = (phase === "round" ? this.backend.nowMs - beganMs : playedMs) / 1000;
    const share = Math.max(0, Math.min(1, (played - afterSeconds) / overSeconds));
    return size + (shrinkTo - size) * share;
  }

  isPlaying(id: string): boolean {
    return this.backend.state.players.get(id) === "in";
  }

  /** Opens the lobby. Call it once, in `onCreate` for a room. */
  start(): void {
    if (this.phase === null) return this.moveTo("lobby");
    throw new DoOverError("wrong_state", "This Match has started. Use `next()` to move it on.");
  }

  /** Ends this phase now or, while frozen, when play goes on. After `teardown` comes a new lobby. */
  next(): void {
    this.moveTo(this.backend.state.upcoming ?? this.following());
  }

  /** Skips whatever rounds are left. It does nothing before the first countdown or after the last round. */
  end(): void {
    if (this.phase === "countdown" || this.phase === "round") this.moveTo("end");
  }

  /** Adds someone. One who is already here stays as they are, unless they become or stop being a spectator. */
  join(id: string, { spectator = false }: { spectator?: boolean } = {}): void {
    const { players, phase } = this.backend.state;
    const was = players.get(id);
    if (was && (was === "spectator") === spectator) return;
    const waits = phase === "round" && !this.settings.lateJoin;
    players.set(id, spectator ? "spectator" : waits ? "out" : "in");
    if (was === "in") this.countSurvivors();
  }

  leave(id: string): void {
    const wasIn = this.isPlaying(id);
    this.backend.state.players.delete(id);
    if (wasIn) this.countSurvivors();
  }

  /** Puts a player out until the next round. */
  eliminate(id: string): void {
    if (!this.isPlaying(id)) return;
    this.backend.state.players.set(id, "out");
    this.countSurvivors();
  }

  /** Lets time pass for a Match with no `doover`. With one it does nothing: DoOver's clock is used. */
  advance(deltaMs: number): void {
    if (typeof deltaMs === "number" && deltaMs >= 0) return this.backend.advance(deltaMs);
    throw new DoOverError("bad_argument", `A Match cannot advance by ${String(deltaMs)} ms.`);
  }

  private those(fits: (standing: Standing) => boolean): string[] {
    return [...this.backend.state.players]
      .filter(([, standing]) => fits(standing))
      .map(([id]) => id);
  }

  private following(): MatchPhase {
    const { phase, round } = this.backend.state;
    if (phase === "round") return round < this.settings.rounds ? "countdown" : "end";
    const next = {
      lobby: "build",
      build: "countdown",
      countdown: "round",
      end: "teardown",
    } as const;
    return phase === null || phase === "teardown" ? "lobby" : next[phase];
  }

  /** The round ends at the next tick, so that all who go out in this one count alike. */
  private countSurvivors(): void {
    const { state } = this.backend;
    if (state.phase !== "round" || this.playing.length > this.settings.survivors) return;
    state.upcoming ??= this.following();
    this.backend.wakeIn(0);
  }

  /** This phase's time is up. */
  private proceed(): void {
    const { phase, upcoming } = this.backend.state;
    if (upcoming || phase !== "teardown" || this.settings.repeat) this.next();
  }

  private moveTo(phase: MatchPhase): void {
    const { backend } = this;
    backend.state.upcoming = phase;
    // A stop waits for the running step to be recorded, and the arena must stand until it has.
    if (backend.frozen || (phase === "teardown" && !backend.stop())) backend.wakeIn(0);
    else backend.whole(() => this.enter(phase));
  }

  private enter(phase: MatchPhase): void {
    const { backend, settings } = this;
    const { state, nowMs } = backend;
    const lastsMs = settings.seconds[phase] * 1000;
    if (state.phase === "round") state.playedMs = nowMs - state.beganMs;
    if (phase === "lobby" || phase === "countdown") {
      state.round = phase === "lobby" ? 0 : state.round + 1;
      state.playedMs = 0;
      for (const id of this.those((standing) => standing === "out")) state.players.set(id, "in");
    }
    Object.assign(state, { phase, beganMs: nowMs, upcoming: null });
    const { round } = state;
    backend.wakeIn(lastsMs);
    if (phase === "round") backend.mark(`round ${round}`);
    if (phase === "countdown" && round === 1) backend.arm();
    settings[CALLBACKS[phase]]?.(this);
    // Only the phases before play are skipped at once, so that no setting can spin for ever.
    const isSkipped = lastsMs === 0 && ["lobby", "build", "countdown"].includes(phase);
    if (isSkipped && state.phase === phase && state.round === round) this.next();
  }
}
