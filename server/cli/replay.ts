import { InvalidArgumentError, type Command } from "commander";
import { MissingPath } from "../../shared/playback/missing-path.js";
import type { TapeEvent } from "../../shared/playback/notes.js";
import { plainState, plainWorld } from "../../shared/tape/layout.js";
import type { World } from "../../shared/world/node.js";
import { parsePath } from "../../shared/world/path.js";
import { setOwn } from "../../shared/world/plain.js";
import { abridged, describeDivergence, describeThrow } from "../replay/describe.js";
import type { Divergence, ReplayResult } from "../replay/tape/types.js";
import { openTape } from "../tape.js";
import { tickOf, wholeNumber } from "./arguments.js";
import { EXIT, type Cli } from "./cli.js";
import { withPeers } from "./peers.js";
import { ROOM_PEERS, loadRoom, runningGame } from "./replay-module.js";
import { examples } from "./text.js";

interface Options {
  room: string;
  until?: string;
  every?: number;
  snapshot?: string[];
  events?: string[];
  strict?: boolean;
}

const list = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(",").flatMap((item) => item.trim() || []),
];

export function positive(text: string): number {
  const count = wholeNumber(text);
  if (count > 0) return count;
  throw new InvalidArgumentError("Give a whole number, 1 or more.");
}

function childOf(value: unknown, key: string): unknown {
  if (value instanceof Map) return value.has(key) ? value.get(key) : value.get(Number(key));
  return Object.hasOwn(Object(value), key) ? Object(value)[key] : undefined;
}

const keysOf = (value: unknown): string[] =>
  value instanceof Map ? [...value.keys()].map(String) : Object.keys(Object(value));

/**
 * The synced state or, if some are named, those paths of the room or of its state. A path that has
 * been found once is taken out of `unseen`.
 */
function snapshotOf(
  world: World,
  paths: string[] | undefined,
  unseen: Map<string, MissingPath>,
): Record<string, unknown> {
  if (!paths) return { state: plainState(world, "room") };
  const room = plainWorld(world);
  const snapshot = {};
  for (const path of paths) {
    const keys = parsePath(path);
    let value = childOf(room, keys[0]) === undefined ? childOf(room, "state") : room;
    for (let depth = 0; depth < keys.length && value !== undefined; depth++) {
      const parent = value;
      value = childOf(parent, keys[depth]);
      const near = (): string[] => [...keysOf(parent), ...(depth === 0 ? keysOf(room) : [])];
      if (value === undefined) unseen.get(path)?.missed(depth, near);
    }
    if (value !== undefined) unseen.delete(path);
    setOwn(snapshot, path, value ?? null);
  }
  return snapshot;
}

function forPrinting(result: ReplayResult): ReplayResult {
  const short = (one: Divergence): Divergence => ({
    ...one,
    recorded: abridged(one.recorded),
    replayed: abridged(one.replayed),
  });
  const { divergence, endDiff } = result;
  return { ...result, divergence: divergence && short(divergence), endDiff: endDiff.map(short) };
}

async function run(cli: Cli, file: string, options: Options): Promise<void> {
  const { every = Infinity, events: names } = options;
  const tape = await openTape(file);
  const [RoomClass] = await loadRoom("replay", options.room);
  const { openReplayer, checkTarget } = await withPeers(
    "replay",
    ROOM_PEERS,
    () => import("../replay/tape/replayer.js"),
  );
  const unseen = new Map(options.snapshot?.map((path) => [path, new MissingPath(parsePath(path))]));
  const events: TapeEvent[] = [];
  const onEvent = (event: TapeEvent): void => {
    if (names?.includes(event.name) || names?.includes("*")) events.push(event);
  };
  const replayer = await openReplayer(RoomClass, tape, { onEvent });
  const { result, lastTick } = replayer;
  try {
    const { until: where = String(lastTick) } = options;
    const until = /^\s*\d+\s*$/.test(where) ? Number(where) : await tickOf(tape, where);
    checkTarget(replayer, until);
    do {
      await replayer.play(Math.min(until, replayer.tick + every));
      const snapshot = snapshotOf(replayer.world as World, options.snapshot, unseen);
      if (names) snapshot.events = events.splice(0);
      await cli.json({ replay: forPrinting(result), snapshot });
    } while (replayer.tick < Math.min(until, lastTick) && !result.threw);
  } finally {
    await replayer.dispose();
  }
  for (const missing of unseen.values()) cli.warn(missing.error().message);
  const diverged = options.strict && result.divergence;
  if (diverged) cli.warn(describeDivergence(diverged));
  if (result.threw) cli.warn(describeThrow(result.threw));
  if (diverged || result.threw) cli.exitCode = EXIT.failed;
}

export function addReplay(program: Command, cli: Cli): void {
  program
    .command("replay")
    .description("run a tape's inputs through today's code, and compare each tick")
    .argument("<file>", "a tape's path or URL")
    .requiredOption("--room <module[#export]>", "the room's TypeScript or JavaScript file")
    .option("--until <where>", "stop at a tick, a marker or a time such as 1:30")
    .option("--every <ticks>", "print a line after each so many ticks", positive)
    .option("--snapshot <paths>", "print these paths, not the whole state", list)
    .option("--events <names>", "also print these events, or * for all", list)
    .option("--strict", "also fail if the replay differs from the tape")
    .option("--json", "print JSON, as it does anyway")
    .addHelpText(
      "after",
      examples(
        "doover replay tapes/crash.tape --room src/Arena.ts",
        "doover replay tapes/final.tape --room src/rooms.ts#Arena --every 300 --snapshot state.score",
      ),
    )
    .action((file: string, options: Options) => runningGame(cli, () => run(cli, file, options)));
}
