import type { TapeFile } from "../../../shared/tape/file.js";
import type { Answer, Input, RecordedPlayer, Seating } from "../../colyseus/inputs/types.js";
import type { DrivenRoom } from "../headless/driven-room.js";
import { ignoringThrow } from "../headless/sandbox.js";
import { restoreHead } from "./first-tick.js";
import type { RecordedExternals } from "./recorded-externals.js";
import type { ReplayedPlayers } from "./replayed-players.js";

/** Does to a headless room what each input of a tape did to the real one. */
export class InputApplier {
  constructor(
    private readonly headless: DrivenRoom,
    private readonly file: TapeFile,
    private readonly players: ReplayedPlayers,
    private readonly answers: RecordedExternals,
    private readonly remark: (note: string) => void,
  ) {}

  /** In a room with no step loop: lets time pass until this long after the last tick. */
  passUntil(ms: number, evenIfThere = false): void {
    const { parts, runtime } = this.headless;
    const deltaMs = ms - parts.context.clock.pendingMs;
    if (deltaMs > 0 || evenIfThere) ignoringThrow(() => runtime.loop.pass(Math.max(0, deltaMs)));
  }

  apply({ name, data }: Input): unknown {
    const { players } = this;
    const { room, runtime, parts, time } = this.headless;
    if (name !== "roster") this.passUntil(data.ms ?? 0, name === "timers");
    for (const path of data.redacted ?? []) this.remark(`${path} was redacted from the tape.`);
    switch (name) {
      case "message": {
        const { client, type, payload, bytes, request } = data;
        const player = players.get(client);
        if (bytes) return ignoringThrow(() => player?.sendBytes(type, bytes));
        if (request === undefined) return ignoringThrow(() => player?.send(type, payload));
        return ignoringThrow(() => player?.request(type, payload, request));
      }
      case "input":
        return players
          .get(data.client)
          ?.input(data.values, data.renderTime, data.reckonTime, data.seq);
      case "join":
        return players.join(data);
      case "drop":
      case "leave":
        return players.part(name, data.client, data.code);
      case "reconnect":
        return players.reconnect(data.client);
      case "expire":
        return time.expire(data.client);
      case "roster":
        return this.commit(data.present, data, data.ms ?? 0);
      case "answer":
        return this.answer(data);
      case "beforePatch":
        return void ignoringThrow(() => room.onBeforePatch?.(room.state));
      case "lagSample":
        return runtime.driver.prediction?.sampleLag();
      case "lagReset":
        return runtime.afterRewind();
      case "resume":
        return runtime.driver.prediction?.writeStates(runtime.connections.roster, data.inputs);
      case "reseed":
        return parts.context.clock.reseed(data.seed);
      case "lost":
        return this.remark(
          `An input (${data.what}) was too big, too deep or unreadable for the tape.`,
        );
    }
  }

  private async commit(present: RecordedPlayer[], seating: Seating, ms: number): Promise<void> {
    const { headless, players } = this;
    const { state } = headless.parts.context.clock;
    const { seed, draws } = state;
    if (await players.dropAsDiscarded(present)) restoreHead(headless);
    // The commit may just have reseeded it.
    Object.assign(state, { seed, draws });
    // Only now, or that restore would undo it. A `redo` brings back time that no tick has yet.
    this.passUntil(ms);
    await players.rearrange(present);
    const { clock } = headless.parts.match;
    // So may a tick from before the reseeding, which a seat that changes hands brings back.
    const reseed = (): void => void (state.seed !== seed && clock.reseed(seed));
    void headless.runtime.connections.reseater.carryOut(seating, reseed);
  }

  private answer(answer: Answer): void {
    if (!answer.asked) return;
    const { file } = this;
    const [take, tick] = answer.asked;
    // A clip has one take, whichever its inputs were made in.
    if (take > file.lastTake || file.isInHistory(take, tick)) this.answers.give(answer);
    else
      this.remark(`An answer to "${answer.name}" was asked for in a discarded take, and left out.`);
  }
}
