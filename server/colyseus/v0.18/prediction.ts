import * as core from "@colyseus/core";
import type { Client, Room } from "@colyseus/core";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import type { Players, Prediction } from "../driver/prediction.js";
import { requireCoreMembers, type Members } from "../driver/room-driver.js";
import { wrap, type Method } from "../driver/wrap.js";
import type { InputLog } from "../inputs/log.js";
import type { InputState } from "../inputs/types.js";

interface InputBuffer {
  size: number;
  consumedCount: number;
  _lastRenderTime: number;
  _lastReckonTime: number;
  drain(options: { idle: false }): unknown;
}

interface InputClient {
  _input?: { toJSON(): object };
  _inputBuffer?: InputBuffer;
}

/** What reaches `defineInput`'s buffers, once it is decoded. */
interface InputController {
  api: object;
  allocate(client: object): void;
  register(sessionId: string, client: object): void;
  release(sessionId: string): void;
  capture(client: Client, renderTime?: number, reckonTime?: number, seq?: number): void;
}

interface Internals {
  _inputController: InputController | undefined;
  _timelineMode(): object | undefined;
}

const ROOM: Members<Internals> = { _inputController: true, _timelineMode: true };
const CONTROLLER: Members<InputController> = {
  api: true,
  allocate: true,
  register: true,
  release: true,
  capture: true,
};
const BUFFER: Members<InputBuffer> = {
  size: true,
  consumedCount: true,
  _lastRenderTime: true,
  _lastReckonTime: true,
  drain: true,
};

const inputsOf = (client: object | undefined): InputClient => client ?? {};

function drain({ _inputBuffer: buffer }: InputClient): void {
  if (buffer?.size) buffer.drain({ idle: false });
}

/** Forgets the positions that lag compensation kept on an entity. */
function dropLagHistory(entity: object): void {
  for (const symbol of Object.getOwnPropertySymbols(entity)) {
    if (symbol.description === "rewind.history") Reflect.set(entity, symbol, undefined);
  }
}

/** `defineInput` and lag compensation, as Colyseus 0.18 has them. */
export class RoomPrediction implements Prediction {
  private readonly own: Internals;

  constructor(private readonly room: Room) {
    this.own = room as unknown as Internals;
  }

  get hasWaitingInputs(): boolean {
    return this.room.clients.some((client) => inputsOf(client)._inputBuffer?.size);
  }

  private get compensatesLag(): boolean {
    return this.own._timelineMode() !== undefined;
  }

  check(): void {
    requireCoreMembers("Room", this.room, Object.keys(ROOM), core.Room);
    requireCoreMembers("Rewind", core.Rewind.get(this.room), ["groups"]);
    const inputs = this.own._inputController;
    if (!inputs) return;
    requireCoreMembers(
      "RoomInput",
      inputs,
      [...Object.keys(CONTROLLER), "_input", "_inputBuffer"],
      inputs.constructor,
    );
    const sample: InputClient = {};
    inputs.allocate(sample);
    if (sample._inputBuffer)
      requireCoreMembers("InputBuffer", sample._inputBuffer, Object.keys(BUFFER));
  }

  record(match: MatchPort, callbacks: CallbackRunner, players: Players, log: InputLog): void {
    const { room } = this;
    let tapped: InputController | undefined;
    // A room may define its input at any time before a join.
    wrap<Method>(room, "onJoin", (join) => (...args) => {
      const inputs = this.own._inputController;
      if (inputs && inputs !== tapped) noteInputs((tapped = inputs), match, log);
      return join(...args);
    });
    wrap<() => boolean>(room, "broadcastPatch", (broadcast) => () => {
      if (callbacks.running || !this.compensatesLag) return broadcast();
      const lag = core.Rewind.get(room);
      const before = lag.lastRecordedAt;
      const changed = broadcast();
      if (lag.lastRecordedAt !== before && !match.isOffHead) log.note("lagSample");
      return changed;
    });
    // Inputs that came during the pause were decoded and thrown away, and some of their fields remain.
    match.reporter.on("resumed", () => {
      if (!tapped) return;
      log.note("resume", (clean) => ({
        inputs: this.readStates(players).map((state) => ({
          ...state,
          values: Object(clean(state.values, "inputs")),
        })),
      }));
    });
  }

  reasonToSkip(object: object): string | undefined {
    const inputs = this.own._inputController;
    if (!inputs) return undefined;
    if (object === inputs.api) return "Inputs";
    // Inputs are sent as changes to this object, so rewinding it would corrupt those that follow.
    return this.room.clients.some((client) => inputsOf(client)._input === object)
      ? "Input"
      : undefined;
  }

  discardInputs(): void {
    for (const client of this.room.clients) drain(inputsOf(client));
  }

  readStates(players: Players): InputState[] {
    return [...players].flatMap(([client, player]) => {
      const { _input: input, _inputBuffer: buffer } = inputsOf(player.client);
      if (!input) return [];
      return {
        client,
        values: input.toJSON(),
        consumed: buffer?.consumedCount ?? 0,
        renderTime: buffer?._lastRenderTime ?? 0,
        reckonTime: buffer?._lastReckonTime ?? 0,
      };
    });
  }

  writeStates(players: Players, states: InputState[]): void {
    for (const { client, values, consumed, renderTime, reckonTime } of states) {
      const own = inputsOf(players.get(client)?.client);
      if (own._input) Object.assign(own._input, values);
      if (!own._inputBuffer) continue;
      drain(own);
      own._inputBuffer.consumedCount = consumed;
      own._inputBuffer._lastRenderTime = renderTime;
      own._inputBuffer._lastReckonTime = reckonTime;
    }
  }

  resetLag(): boolean {
    const lag = core.Rewind.get(this.room);
    const { groups } = lag as unknown as { groups: { entities(): Iterable<object> }[] };
    for (const group of groups) for (const entity of group.entities()) dropLagHistory(entity);
    lag.record(this.room.clock.elapsedTime);
    return this.compensatesLag;
  }

  sampleLag(): void {
    const { room } = this;
    core.Rewind.get(room).record(room.clock.elapsedTime, room.patchRate || undefined);
  }

  feed(
    client: Client,
    values: object,
    renderTime?: number,
    reckonTime?: number,
    seq?: number,
  ): boolean {
    const inputs = this.own._inputController;
    if (inputs && this.room.clients.includes(client)) {
      Object.assign(inputsOf(client)._input as object, values);
      inputs.capture(client, renderTime, reckonTime, seq);
    }
    return inputs !== undefined;
  }

  admit(client: Client): void {
    this.own._inputController?.allocate(client);
    this.own._inputController?.register(client.sessionId, client);
  }

  release(sessionId: string): void {
    this.own._inputController?.release(sessionId);
  }
}

function noteInputs(inputs: InputController, match: MatchPort, log: InputLog): void {
  wrap<InputController["capture"]>(
    inputs,
    "capture",
    (capture) => (client: Client, renderTime?: number, reckonTime?: number, seq?: number) => {
      const { _input: input, _inputBuffer: buffer } = inputsOf(client);
      const taken = (): number => (buffer ? buffer.consumedCount + buffer.size : NaN);
      const before = taken();
      // Read first, because the game's `sanitize` changes it, and will again in a replay.
      const values = input?.toJSON();
      capture(client, renderTime, reckonTime, seq);
      const isRepeat = seq !== undefined && taken() === before;
      if (isRepeat || match.frozen) return;
      log.note("input", (clean) => ({
        client: client.sessionId,
        values: Object(clean(values, "inputs")),
        ...(renderTime && { renderTime }),
        ...(reckonTime && { reckonTime }),
        ...(seq !== undefined && { seq }),
      }));
    },
  );
}
