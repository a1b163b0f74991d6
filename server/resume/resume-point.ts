import { DoOverError } from "../../shared/errors.js";
import type { Position } from "../../shared/playback/range.js";
import { Tape } from "../../shared/playback/tape.js";
import type { Warning } from "../../shared/protocol.js";
import { TapeFile } from "../../shared/tape/file.js";
import type { World } from "../../shared/world/node.js";
import type { Entrant, Input, Setup } from "../colyseus/inputs/types.js";
import { seatsIn } from "../colyseus/players/seat-matcher.js";
import type { ListingState } from "../colyseus/room/room-listing.js";
import { worldAt } from "../history/continuation.js";
import { checkBarriers, checkSameKind } from "../history/tape-history.js";
import { setupOf } from "../replay/tape/input-reader.js";
import type { TapeStore } from "../stores/store.js";

export interface ResumeOptions {
  /** Where the tape is. The match goes on recording into the room's own store. */
  store: TapeStore;
  /** The tape's id. */
  tape: string;
  /** A tick, a marker's label or `{ timeMs }`. By default, the last moment of play. */
  at?: Position;
  /** Gives each player's stand-in a `client.auth`, which no tape holds. By default `onAuth` is run again. */
  auth?: (options: unknown, sessionId: string) => unknown;
}

export interface ResumeRequest extends ResumeOptions {
  /** What the room was created with and what each session joined with, if they are known without what a tape leaves out. */
  options?: object;
  joinOptions?(sessionId: string): unknown;
  /** The room's lock, privacy and metadata once play goes on, if they are known from elsewhere than the tape. */
  listing?: ListingState;
}

/** The moment of a tape that a match is to go on from, with what the tape says of it. */
export interface ResumePoint {
  readonly request: ResumeRequest;
  readonly tape: Tape;
  readonly setup: Setup | undefined;
  readonly tick: number;
  readonly first: World;
  readonly world: World;
  /** How each session joined. */
  readonly entrants: Map<string, Entrant>;
  /** The names that `external` was asked. */
  readonly questions: Set<string>;
  /** What a world that is rebuilt, and not run again, will lack. */
  readonly warnings: Warning[];
}

const PLAY: Input["name"][] = ["message", "input", "join", "reconnect"];
const DEPARTURES: Input["name"][] = ["drop", "leave"];

async function* inputsOf({ file }: Tape): AsyncGenerator<Input & { tick: number }> {
  for await (const { kind, tick, name, data } of file.notes())
    if (kind === "input") yield { tick, name, data: Object(data) } as Input & { tick: number };
}

/** The last tick or, if everyone had gone by then, the last before they began to leave. */
async function lastMomentOfPlay(tape: Tape): Promise<number> {
  const { headTick } = tape.info;
  if (seatsIn(await worldAt(tape.file, headTick)).some(({ dropped }) => !dropped)) return headTick;
  let firstDeparture: number | undefined;
  for await (const { name, tick } of inputsOf(tape)) {
    if (PLAY.includes(name)) firstDeparture = undefined;
    else if (DEPARTURES.includes(name)) firstDeparture ??= tick;
  }
  return tape.file.timeline().clamp((firstDeparture ?? Infinity) - 1);
}

function checkRequest(request: ResumeRequest): void {
  const { store, tape, auth } = Object(request) as ResumeRequest;
  const problem =
    (typeof store?.open !== "function" && "`store` must be a tape store") ||
    ((typeof tape !== "string" || tape === "") && "`tape` must be a tape's id") ||
    (auth !== undefined && typeof auth !== "function" && "`auth` must be a function");
  if (problem) throw new DoOverError("bad_argument", `resumeMatch: ${problem}.`);
}

/** Opens a tape, and refuses what can be refused before any room is made. */
export async function openResumePoint(
  roomName: string,
  request: ResumeRequest,
): Promise<ResumePoint> {
  checkRequest(request);
  const file = await TapeFile.open(await request.store.open(request.tape));
  checkSameKind(file.contents.header, { kind: "room", roomName });
  const tape = new Tape(file);
  const { at = await lastMomentOfPlay(tape) } = request;
  const tick = await tape.restorePoint(await tape.tickOf(at));
  checkBarriers(file, file.lastTake, tick);

  const setup = file.contents.header.setup && setupOf(file);
  const entrants = new Map<string, Entrant>(setup?.present.map((one) => [one.client, one]));
  const questions = new Set(setup?.answers.map(({ name }) => name));
  const awaited = new Set<string>();
  for await (const input of inputsOf(tape)) {
    if (input.name === "join") entrants.set(input.data.client, input.data);
    if (input.name === "roster")
      for (const one of input.data.present) entrants.set(one.client, one);
    if (input.name !== "answer") continue;
    questions.add(input.data.name);
    if ((input.data.asked?.[1] ?? Infinity) <= tick && input.tick > tick)
      awaited.add(input.data.name);
  }
  const warnings = [...awaited].map((name) => ({
    code: "await",
    message: `The game was waiting here for the answer to "${name}". The code that follows that \`await\` will not run.`,
  }));
  const [first, world] = [await worldAt(file, tape.info.firstTick), await worldAt(file, tick)];
  return { request, tape, setup, tick, first, world, entrants, questions, warnings };
}

/** The options that the tape's room was created with, over `today`'s. What was left off the tape is today's. */
export function recordedOptions({ setup, request }: ResumePoint, today: object = {}): object {
  if (request.options) return { ...today, ...request.options };
  const isLeftOut = (key: string): boolean =>
    key in today &&
    setup?.redacted.some((path) => /^options\.([^.[]+)/.exec(path)?.[1] === key) === true;
  const recorded = Object.entries(structuredClone(Object(setup?.options)) as object);
  return { ...today, ...Object.fromEntries(recorded.filter(([key]) => !isLeftOut(key))) };
}
