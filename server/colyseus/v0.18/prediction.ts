import { Rewind, type Client, type Room } from "@colyseus/core";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import { wrap } from "../driver/wrap.js";
import type { InputLog } from "../inputs/log.js";
import type { InputState } from "../inputs/types.js";
import { clientInternals, internalsOf, type InputController } from "./internals.js";

/** The players of a room, by session id. */
type Players = ReadonlyMap<string, { client: Client }>;

export const compensatesLag = (room: Room): boolean =>
  internalsOf(room)._timelineMode() !== undefined;

/** Where each player's `defineInput` stream stands. */
export function readInputStates(roster: Players): InputState[] {
  return [...roster].flatMap(([client, player]) => {
    const { _input: input, _inputBuffer: buffer } = clientInternals(player.client);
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

/** Puts the streams back as they stood, with nothing waiting in them. */
export function writeInputStates(roster: Players, states: InputState[]): void {
  for (const { client, values, consumed, renderTime, reckonTime } of states) {
    const { _input: input, _inputBuffer: buffer } = clientInternals(
      roster.get(client)?.client ?? {},
    );
    if (input) Object.assign(input, values);
    if (!buffer) continue;
    if (buffer.size > 0) buffer.drain({ idle: false });
    buffer.consumedCount = consumed;
    buffer._lastRenderTime = renderTime;
    buffer._lastReckonTime = reckonTime;
  }
}

/** Notes what prediction adds to a room's inputs: `defineInput`, and the samples of lag compensation. */
export class PredictionLog {
  private tapped: InputController | undefined;

  constructor(
    private readonly room: Room,
    private readonly match: MatchPort,
    callbacks: CallbackRunner,
    roster: Players,
    private readonly log: InputLog,
  ) {
    wrap<() => boolean>(room, "broadcastPatch", (broadcast) => () => {
      if (callbacks.running || !compensatesLag(room)) return broadcast();
      const lag = Rewind.get(room);
      const before = lag.lastRecordedAt;
      const changed = broadcast();
      if (lag.lastRecordedAt !== before && !match.isOffHead) log.note("lagSample");
      return changed;
    });
    // Inputs that came during the pause were decoded and thrown away, and some of their fields remain.
    match.reporter.on("resumed", () => {
      if (!this.tapped) return;
      log.note("resume", (clean) => ({
        inputs: readInputStates(roster).map((state) => ({
          ...state,
          values: Object(clean(state.values, "inputs")),
        })),
      }));
    });
  }

  /** Called at each join, because a room may define its input at any time before that. */
  attach(): void {
    const inputs = internalsOf(this.room)._inputController;
    if (!inputs || inputs === this.tapped) return;
    this.tapped = inputs;
    wrap<InputController["capture"]>(
      inputs,
      "capture",
      (capture) => (client: Client, renderTime?: number, reckonTime?: number, seq?: number) => {
        const { _input: input, _inputBuffer: buffer } = clientInternals(client);
        const taken = (): number => (buffer ? buffer.consumedCount + buffer.size : NaN);
        const before = taken();
        // Read first, because the game's `sanitize` changes it, and will again in a replay.
        const values = input?.toJSON();
        capture(client, renderTime, reckonTime, seq);
        const isRepeat = seq !== undefined && taken() === before;
        if (isRepeat || this.match.frozen) return;
        this.log.note("input", (clean) => ({
          client: client.sessionId,
          values: Object(clean(values, "inputs")),
          ...(renderTime && { renderTime }),
          ...(reckonTime && { reckonTime }),
          ...(seq !== undefined && { seq }),
        }));
      },
    );
  }
}
