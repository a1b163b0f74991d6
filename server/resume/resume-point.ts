import { DoOverError } from "../../shared/errors.js";
import type { Position } from "../../shared/playback/range.js";
import { Tape } from "../../shared/playback/tape.js";
import type { Warning } from "../../shared/protocol.js";
import { TapeFile } from "../../shared/tape/file.js";
import type { World } from "../../shared/world/node.js";
import type { Answer, Entrant, Input, Setup } from "../colyseus/inputs/types.js";
import { seatsIn } from "../colyseus/players/seat-matcher.js";
import type { ListingState } from "../colyseus/room/room-listing.js";
import { worldAt } from "../history/continuation.js";
import { checkBarriers, checkSameKind } from "../history/tape-history.js";
import { setupOf } from "../replay/tape/input-reader.js";
import type { TapeStore } from "../stores/store.js";
import { JoinAnswers } from "./join-answers.js";

export interface ResumeOptions {
  /** Where the tape is. The match goes on recording into the room's own store. */
  store: TapeStore;
  /** The tape's id. */
  tape: string;
  /** A tick, a marker's label or `{ timeMs }`. By default, the last moment of play. */
  at?: Position;
  /** Gives each player's stand-in a `client.auth`, which no tape holds. By default `onAuth` is run again. */
  auth?: (options: unknown, sessionId: string) => unknown;
  /** Put over the recorded options of `onCreate`, to supply what no tape holds, such as a password. */
  options?: object;
}

export interface ResumeRequest extends Omit<ResumeOptions, "options"> {
  /** The `options` of `resumeMatch`. */
  overrides?: object;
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
  readonly joinAnswers: JoinAnswers;
  /** What was redacted from the inputs up to here. */
  readonly redactedInputs: Set<string>;
  /** What a world that is rebuilt, and not run again, will lack. */
  readonly warnings: Warning[];
}

const PLAY: Input["name"][] = ["message", "input", "join", "reconnect"];
const DEPARTURES: Input["name"][] = ["drop", "leave"];

/** Such as `messages.chat`. Everyone in a room sees its warnings, and the keys further down may be secrets. */
const sourceOf = (path: string): string => /^\w+(\.\w{1,40})?/.exec(path)?.[0] ?? "an input";

async function* inputsOf({ file }: Tape): AsyncGenerator<Input & { tick: number }> {
  for await (const { kind, tick, name, data } of file.notes())
    if (kind === "input") yield { tick, name, data: Object(data) } as Input & { tick: number };
}

/** The last tick or, if everyone had gone by then, the last before they began to leave. */
async function lastMomentOfPlay(tape: Tape): Promise<number> {
  const { headTick } = tape.info;
  if (seatsIn(await worldAt(tape.file, headTick)).some(({ dropped }) => !dropped)) return headTick;
  let firstDeparture: number | undefined;
  for await (const { name, tick, data } of inputsOf(tape)) {
    // Play went on after a commit or a resume, with nobody there.
    const isDeserted = name === "roster" && !data.waits && data.present.length === 0;
    if (PLAY.includes(name)) firstDeparture = undefined;
    else if (isDeserted || DEPARTURES.includes(name)) firstDeparture ??= tick;
  }
  return tape.file.timeline().clamp((firstDeparture ?? Infinity) - 1);
}

function checkRequest(request: ResumeRequest): void {
  const { store, tape, auth, overrides = {} } = Object(request) as ResumeRequest;
  const problem =
    (typeof store?.open !== "function" && "`store` must be a tape store") ||
    ((typeof tape !== "string" || tape === "") && "`tape` must be a tape's id") ||
    (auth !== undefined && typeof auth !== "function" && "`auth` must be a function") ||
    ((typeof overrides !== "object" || overrides === null) && "`options` must be an object");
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
  const awaited = new Map<string, string>();
  // What was awaited across a commit or a resume was given up there.
  const lastCommit = file.commitTicks().findLast((one) => one < tick) ?? -1;
  const keyOf = ({ name, asked }: Answer): string => `${name}/${asked}`;
  const joinAnswers = new JoinAnswers();
  const redactedInputs = new Set<string>();
  for await (const input of inputsOf(tape)) {
    if (input.tick <= tick)
      for (const path of input.data.redacted ?? []) redactedInputs.add(sourceOf(path));
    if (input.name === "join") {
      entrants.set(input.data.client, input.data);
      joinAnswers.addJoin(input.data.client, input.tick);
    }
    if (input.name === "roster")
      for (const one of input.data.present) entrants.set(one.client, one);
    if (input.name === "ask" && input.tick > lastCommit && input.tick <= tick)
      awaited.set(keyOf(input.data), input.data.name);
    if (input.name !== "answer") continue;
    questions.add(input.data.name);
    if (input.tick <= tick) {
      joinAnswers.addAnswer(input.data, input.tick);
      awaited.delete(keyOf(input.data));
    } else if ((input.data.asked?.[1] ?? Infinity) <= tick)
      awaited.set(keyOf(input.data), input.data.name);
  }
  const warnings = [...new Set(awaited.values())].map((name) => ({
    code: "await",
    message: `The game was waiting here for the answer to "${name}". The code that follows that \`await\` will not run.`,
  }));
  const [first, world] = [await worldAt(file, tape.info.firstTick), await worldAt(file, tick)];
  return {
    request,
    tape,
    setup,
    tick,
    first,
    world,
    entrants,
    questions,
    joinAnswers,
    redactedInputs,
    warnings,
  };
}
