import { DoOverError } from "../../../shared/errors.js";
import { wait, type Task } from "../../scheduling/task.js";
import { memberOf, type Caller, type Enqueue, type Member, type Run } from "../caller.js";
import type { ControlState } from "../control-state.js";
import { isStopped } from "../states.js";
import type { Members } from "./members.js";

const DROPPED = "a player dropped";
/** Without `pauseOnDropSeconds`: how long someone who drops during a pause has to come back under their identity. */
const RELOAD_SECONDS = 60;

interface Pause {
  /** On `performance.now()`. */
  beganAt: number;
  endsAt: number;
  timer?: NodeJS.Timeout;
  /** Set when a drop caused it: who has yet to come back. */
  awaited?: Set<string>;
  /** It is the one that a resumed match begins in, which has no limit. */
  isOpenEnded?: boolean;
}

/** Counts pauses against the quota, and ends those that have a time limit. */
export class Pauses {
  private readonly spent = new Map<string, number>();
  /** Who has dropped since play last went on, and until when each is waited for. */
  private readonly away = new Map<string, number>();
  private current: Pause | undefined;

  constructor(
    private readonly control: ControlState,
    private readonly members: Members,
    private readonly enqueue: Enqueue,
  ) {
    control.watchers.add(() => {
      if (control.state === "idle") this.spent.clear();
      if (!isStopped(control.stateData)) this.end();
      // A match that is taken up from a tape begins paused.
      else if (!this.current) this.start(undefined);
      // The last of them may have come back during a scrub.
      else this.endIfAllAreBack();
    });
  }

  get endsInMs(): number | undefined {
    const endsAt = this.current?.endsAt ?? Infinity;
    return endsAt === Infinity ? undefined : Math.max(0, Math.ceil(endsAt - performance.now()));
  }

  /** Nothing, for someone to whom no quota applies. */
  left(member: Member): number | undefined {
    const quota = this.control.context.settings.pauseQuota;
    if (!quota || this.members.hasAuthority(member)) return undefined;
    if (!this.members.plays(member)) return 0;
    return Math.max(0, quota.count - (this.spent.get(this.members.sideOf(member)) ?? 0));
  }

  /** Play, or a countdown to it, is about to be stopped. Throws if the quota does not allow that. */
  begin(caller: Caller): void {
    const member = memberOf(caller);
    const { pauseQuota, pauseOnDropSeconds } = this.control.context.settings;
    const left = member && this.left(member);
    if (!member || !pauseQuota || left === undefined) {
      this.start(
        caller.kind === "policy" && caller.reason === DROPPED ? pauseOnDropSeconds : undefined,
      );
      return;
    }
    if (left <= 0) {
      const message = `You have no pauses left: each side has ${pauseQuota.count} in a match.`;
      throw new DoOverError("quota", message);
    }
    const side = this.members.sideOf(member);
    this.spend(side);
    this.control.live?.segmenter.fact({ kind: "pause", side });
    this.start(pauseQuota.seconds);
  }

  spend(side: string): void {
    this.spent.set(side, (this.spent.get(side) ?? 0) + 1);
  }

  /** The match has been resumed from a tape, and waits for its players for as long as that takes. */
  liftLimit(): void {
    this.clear();
    this.current = { beganAt: performance.now(), endsAt: Infinity, isOpenEnded: true };
  }

  /** A referee has stepped in, so only the longest pause still applies. */
  takeOver(): void {
    if (this.current && !this.current.isOpenEnded) this.start(undefined, this.current.beganAt);
  }

  /** A pause that began in another room has this long left. */
  limit(leftMs: number | undefined): void {
    if (this.current && leftMs !== undefined) this.start(leftMs / 1000);
  }

  dropped(member: Member, isBack: () => boolean): void {
    const { control, away } = this;
    const { members } = this;
    const { settings } = control.context;
    const seconds = settings.pauseOnDropSeconds;
    if (isBack()) return;
    const pausesForThem = seconds !== undefined && members.plays(member);
    // At once, so that no role passes and nothing is decided before the pause has had its turn.
    if (pausesForThem && control.live) members.waitFor(member, seconds);
    else if (this.current && "identify" in settings && settings.identify)
      members.waitFor(member, RELOAD_SECONDS);
    if (!pausesForThem) return;
    const current = (): Pause | undefined => this.current;
    this.enqueue(function* (run) {
      const { state } = control.stateData;
      if (isBack()) return;
      const pauses = (state === "recording" || state === "paused") && !current();
      if (pauses) yield* run({ name: "pause", args: [] }, DROPPED);
      const pause = current();
      if (pause && pauses) pause.awaited = new Set();
      pause?.awaited?.add(member.identity);
      if (pause) away.set(member.identity, performance.now() + seconds * 1000);
      else members.stopWaiting(member.identity);
    });
  }

  returned({ identity }: Member): void {
    this.away.delete(identity);
    this.members.stopWaiting(identity);
    if (this.current?.awaited?.delete(identity)) this.endIfAllAreBack();
  }

  private endIfAllAreBack(): void {
    const { control, current } = this;
    const isOver = (): boolean =>
      this.current === current && current?.awaited?.size === 0 && control.state === "paused";
    if (control.context.settings.resumeWhenReady || !isOver()) return;
    this.enqueue(function* (run) {
      if (isOver()) yield* run({ name: "resume", args: [] }, "everyone is back");
    });
  }

  /** A pause or a vote has ended by itself. Play goes on, unless someone who dropped still has time. */
  *goOn(run: Run, reason: string): Task<void> {
    const now = performance.now();
    const beganAt = this.current?.beganAt ?? now;
    const waiting = [...this.away].filter(([, until]) => until > now);
    const seconds = (Math.max(...waiting.map(([, until]) => until)) - beganAt) / 1000;
    if (this.endOf(seconds, beganAt) <= now)
      return void (yield* run({ name: "resume", args: [] }, reason));
    this.start(seconds, beganAt).awaited = new Set(waiting.map(([identity]) => identity));
    yield* wait(this.control.announce());
  }

  private endOf(seconds: number | undefined, beganAt: number): number {
    const longest = this.control.context.settings.maxPauseSeconds ?? Infinity;
    return beganAt + Math.min(seconds ?? Infinity, longest) * 1000;
  }

  private start(seconds: number | undefined, beganAt = performance.now()): Pause {
    const { control } = this;
    const endsAt = this.endOf(seconds, beganAt);
    this.clear();
    const pause: Pause = (this.current = { beganAt, endsAt });
    if (endsAt === Infinity) return pause;
    const isCurrent = (): boolean => this.current === pause;
    const goOn = this.goOn.bind(this);
    const end = (): void =>
      this.enqueue(function* (run) {
        const reason = "the pause ran out";
        if (isCurrent() && control.scrubber.history)
          yield* run({ name: "cancel", args: [] }, reason);
        if (isCurrent()) yield* goOn(run, reason);
      });
    pause.timer = setTimeout(end, Math.max(0, endsAt - performance.now()));
    return pause;
  }

  private end(): void {
    this.clear();
    this.away.clear();
    this.members.stopWaiting();
  }

  private clear(): void {
    clearTimeout(this.current?.timer);
    this.current = undefined;
  }
}
