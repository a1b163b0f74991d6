import crypto from "node:crypto";
import timers from "node:timers";
import { AsyncLocalStorage } from "node:async_hooks";
import { syncBuiltinESMExports } from "node:module";
import { isResolver, type MatchClock } from "./clock.js";
import { MatchTimer } from "./timer.js";

type Callable = (...args: never[]) => unknown;
type AnyCall = (...args: unknown[]) => unknown;

/** The match whose callback is running, through its async continuations too. */
const current = new AsyncLocalStorage<MatchClock | undefined>();

const users = new Set<MatchClock>();

/** The clock of the match whose code is running. Work that outlives its match is on the wall clock. */
export function clockInForce(): MatchClock | undefined {
  const clock = current.getStore();
  return clock && users.has(clock) ? clock : undefined;
}

/** The name under which a tape holds what `crypto.randomUUID` gave, as if from `external`. */
export const RANDOM_UUID = "crypto.randomUUID";

/** The innermost calls that led to `callee`. */
function callersOf(callee: Callable): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  Error.stackTraceLimit = 10;
  Error.prepareStackTrace = (_error, sites) => sites;
  Error.captureStackTrace(holder, callee);
  const sites = holder.stack ?? [];
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return sites;
}

/** Runs `work`, and whatever it starts, on the real clock, timers and random numbers. */
export function onWallClock<T>(work: () => T): T {
  return clockInForce() ? current.run(undefined, work) : work();
}

function timerSetter(real: AnyCall, repeats: boolean): Callable {
  return function set(...args: unknown[]): unknown {
    const clock = clockInForce();
    if (!clock) return real(...args);
    const [callback, delayMs, ...rest] = args;
    // A hook that sleeps in a pause would keep a player from joining, or the room from closing.
    const wouldHang = clock.owner.standsStill() && isResolver(callback);
    if (typeof callback !== "function" || wouldHang || clock.owner.isForeignCall(callersOf(set))) {
      return onWallClock(() => real(...args));
    }
    return clock.schedule(callback as AnyCall, delayMs, rest, repeats);
  };
}

function timerClearer(real: AnyCall): Callable {
  return (handle: unknown): void => {
    const byNumber = (timer: MatchTimer): boolean => timer.id === Number(handle);
    const timer = typeof handle === "object" ? handle : clockInForce()?.state.timers.find(byNumber);
    if (timer instanceof MatchTimer) timer.clear();
    else real(handle);
  };
}

function matchDate(real: AnyCall): Callable {
  const RealDate = real as unknown as DateConstructor;
  function MatchDate(...args: unknown[]): unknown {
    const clock = clockInForce();
    const given = clock && (args.length === 0 || !new.target) ? [clock.now()] : args;
    if (new.target) return Reflect.construct(RealDate, given, new.target);
    return clock ? new RealDate(clock.now()).toString() : RealDate();
  }
  Object.defineProperty(MatchDate, "name", { value: "Date" });
  MatchDate.prototype = RealDate.prototype;
  MatchDate.now = (): number => clockInForce()?.now() ?? RealDate.now();
  return MatchDate;
}

/** Ids must stay unpredictable, so they are real ones, which are recorded and never drawn from the seed. */
function recordedUuid(real: AnyCall, owner: object): Callable {
  return function randomUUID(...args: unknown[]): unknown {
    const clock = clockInForce();
    const draw = (): unknown => onWallClock(() => real.apply(owner, args));
    if (!clock || clock.owner.isForeignCall(callersOf(randomUUID))) return draw();
    return clock.ask(RANDOM_UUID, draw);
  };
}

interface Patch {
  owner(): object;
  name: string;
  wrap(real: AnyCall): Callable;
  real?: unknown;
  patched?: unknown;
}

const global = (): object => globalThis;

const PATCHES: Patch[] = [
  ...[global, () => timers].flatMap((owner): Patch[] => [
    { owner, name: "setTimeout", wrap: (real) => timerSetter(real, false) },
    { owner, name: "setInterval", wrap: (real) => timerSetter(real, true) },
    { owner, name: "clearTimeout", wrap: timerClearer },
    { owner, name: "clearInterval", wrap: timerClearer },
  ]),
  ...[crypto, crypto.webcrypto].map((owner): Patch => ({
    owner: () => owner,
    name: "randomUUID",
    wrap: (real) => recordedUuid(real, owner),
  })),
  { owner: global, name: "Date", wrap: matchDate },
  {
    owner: () => Math,
    name: "random",
    wrap: (real) => () => clockInForce()?.random() ?? real(),
  },
  {
    owner: () => performance,
    name: "now",
    wrap(real) {
      const owner = performance;
      return () => {
        const clock = clockInForce();
        return clock ? clock.state.performanceMs + clock.elapsedMs : real.call(owner);
      };
    },
  },
];

/** Node's own, which a module may have kept from before it was captured. */
export function realRandomUUID(): object {
  const patch = PATCHES.find(({ patched }) => patched === crypto.randomUUID);
  return (patch?.real ?? crypto.randomUUID) as object;
}

/** Checked on every entry, because a test runner's fake timers replace the globals at any time. */
function install(): void {
  let changed = false;
  for (const patch of PATCHES) {
    const real: unknown = Reflect.get(patch.owner(), patch.name);
    if (real === patch.patched) continue;
    patch.real = real;
    // Inheriting keeps statics such as `Date.UTC`, and `util.promisify(setTimeout)`.
    patch.patched = Object.setPrototypeOf(patch.wrap(real as AnyCall), real as object);
    Reflect.set(patch.owner(), patch.name, patch.patched);
    changed = true;
  }
  // What a module has imported by name from `node:timers` or `node:crypto` only follows after this.
  if (changed) syncBuiltinESMExports();
}

/** Runs `work` with `Date`, `performance.now`, `Math.random`, `crypto.randomUUID` and the timers as the match's. */
export function inMatch<T>(clock: MatchClock, work: () => T): T {
  users.add(clock);
  install();
  return current.run(clock, work);
}

/** Gives the process its own globals back once no match needs them. */
export function releaseGlobals(clock: MatchClock): void {
  if (!users.delete(clock) || users.size > 0) return;
  for (const { owner, name, real, patched } of PATCHES) {
    if (Reflect.get(owner(), name) === patched) Reflect.set(owner(), name, real);
  }
  syncBuiltinESMExports();
  current.disable();
}
