import { fileURLToPath } from "node:url";
import { isPlatformCall } from "../../colyseus/room/foreign-calls.js";
import type { MatchClock } from "../../time/clock.js";
import { onWallClock } from "../../time/globals.js";
import type { Escape } from "./types.js";

/** DoOver's own folders, wherever they are installed. Its demo is a game like any other. */
const SERVER_DIR = fileURLToPath(new URL("../../", import.meta.url));
const OWN_FOLDER = /^(?!demo[\\/])/;
const PLATFORM = /^node:|node_modules[\\/](@colyseus|ws|undici|ioredis|pino)[\\/]/;
const FRAME = /^\s*at (?:.*? \()?(?:async )?(.+?):(\d+):\d+\)?$/;
const STACK_DEPTH = 14;

const pathOf = (file: string): string => (file.startsWith("file:") ? fileURLToPath(file) : file);
const isOwn = (file: string): boolean =>
  file.startsWith(SERVER_DIR) && OWN_FOLDER.test(file.slice(SERVER_DIR.length));
/** The frames between the call and the reading of the stack. */
const isPlumbing = (file: string): boolean =>
  isOwn(file) && /[\\/](nondeterminism-watch|globals)\.[jt]s$/.test(file);

function readStack(prepare?: typeof Error.prepareStackTrace): string {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { stackTraceLimit: STACK_DEPTH }, prepare && { prepareStackTrace: prepare });
  const { stack = "" } = new Error();
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return stack;
}

const positions: typeof Error.prepareStackTrace = (_error, sites) =>
  sites.map((site) => `${site.getFileName()}:${site.getPosition()}`).join();

/** The game's line that made the call, itself or through a library. None, for the platform's own. */
function blame(): { file: string; line: number } | undefined {
  // Only the text of a stack has been through source maps.
  const frames = readStack()
    .split("\n")
    .flatMap((text) => {
      const [, file, line] = FRAME.exec(text) ?? [];
      return file ? { file: pathOf(file), line: Number(line) } : [];
    });
  const callers = frames.slice(frames.findIndex(({ file }) => !isPlumbing(file)));
  const first = callers.find(
    ({ file }) => isOwn(file) || PLATFORM.test(file) || !file.includes("node_modules"),
  );
  return first && (isOwn(first.file) || PLATFORM.test(first.file))
    ? undefined
    : (first ?? callers[0]);
}

/**
 * Stands where the match's clock would under `captureGlobals`, and so hears each call that a room
 * without it makes. Its time is the simulated wall's, which no rewind takes back.
 */
export class NondeterminismWatch {
  private readonly bySite = new Map<string, Escape | undefined>();
  private readonly byLine = new Map<string, Escape>();
  private readonly timers: NodeJS.Timeout[] = [];
  readonly clock: MatchClock;

  constructor(wallMs: () => number) {
    const [epochMs, performanceMs] = [Date.now(), performance.now()];
    const heard = (call: Escape["call"]): boolean => this.heard(call);
    const state = {
      timers: [],
      get performanceMs(): number {
        const isGame = heard("performance.now");
        return isGame ? performanceMs + wallMs() : onWallClock(() => performance.now());
      },
    };
    const standIn = {
      state,
      elapsedMs: 0,
      owner: { standsStill: () => false, isForeignCall: isPlatformCall },
      now: () => (heard("Date") ? epochMs + Math.round(wallMs()) : onWallClock(() => Date.now())),
      random: () => (heard("Math.random"), onWallClock(() => Math.random())),
      ask: (_name: string, work: () => unknown) => work(),
      schedule: (callback: () => void, delayMs: number, args: [], repeats: boolean) => {
        const isGame = heard(repeats ? "setInterval" : "setTimeout");
        const timer = onWallClock(() =>
          (repeats ? setInterval : setTimeout)(callback, delayMs, ...args),
        );
        if (isGame) this.timers.push(timer);
        return timer;
      },
    };
    this.clock = standIn as unknown as MatchClock;
  }

  get escapes(): Escape[] {
    return [...this.byLine.values()];
  }

  /** The game's real timers must not outlive the check. */
  clearTimers(): void {
    for (const timer of this.timers.splice(0)) clearTimeout(timer);
  }

  private heard(call: Escape["call"]): boolean {
    const site = call + readStack(positions);
    if (!this.bySite.has(site)) {
      const place = blame();
      const key = `${call} ${place?.file}:${place?.line}`;
      if (place && !this.byLine.has(key)) this.byLine.set(key, { call, ...place, count: 0 });
      this.bySite.set(site, this.byLine.get(key));
    }
    const escape = this.bySite.get(site);
    if (escape) escape.count++;
    return escape !== undefined;
  }
}
