import { Rewind } from "@colyseus/core";
import type { TapeFile } from "../../../shared/tape/file.js";
import type { HeadlessRoom } from "../headless/room.js";
import type { Answer, Input, Present } from "../../colyseus/inputs/types.js";
import { writeInputStates } from "../../colyseus/v0.18/prediction.js";
import type { Answers } from "./recorded-externals.js";
import { restoreHead } from "./first-tick.js";
import type { Puppets } from "./replayed-players.js";
import { attempt } from "../headless/sandbox.js";

/** Does to a headless room what each input of a tape did to the real one. */
export class Performer {
  constructor(
    private readonly headless: HeadlessRoom,
    private readonly file: TapeFile,
    private readonly puppets: Puppets,
    private readonly answers: Answers,
    private readonly remark: (note: string) => void,
  ) {}

  /** In a room with no step loop: lets time pass until this long after the last tick. */
  passUntil(ms: number, evenIfThere = false): void {
    const { controller, host } = this.headless;
    const deltaMs = ms - controller.core.clock.pendingMs;
    if (deltaMs > 0 || evenIfThere) attempt(() => host.loop.pass(Math.max(0, deltaMs)));
  }

  perform({ name, data }: Input): unknown {
    const { puppets } = this;
    const { room, host, controller, time } = this.headless;
    this.passUntil(data.ms ?? 0, name === "timers");
    for (const path of data.redacted ?? []) this.remark(`${path} was redacted from the tape.`);
    switch (name) {
      case "message": {
        const { client, type, payload, bytes, request } = data;
        const player = puppets.get(client);
        if (bytes) return attempt(() => player?.sendBytes(type, bytes));
        if (request === undefined) return attempt(() => player?.send(type, payload));
        return attempt(() => player?.request(type, payload, request));
      }
      case "input":
        return puppets
          .get(data.client)
          ?.input(data.values, data.renderTime, data.reckonTime, data.seq);
      case "join":
        return puppets.join(data);
      case "drop":
      case "leave":
        return puppets.part(name, data.client, data.code);
      case "reconnect":
        return puppets.reconnect(data.client);
      case "expire":
        return time.expire(data.client);
      case "roster":
        return this.commit(data.present);
      case "answer":
        return this.answer(data);
      case "beforePatch":
        return void attempt(() => room.onBeforePatch?.(room.state));
      case "lagSample":
        return Rewind.get(room).record(room.clock.elapsedTime, room.patchRate || undefined);
      case "lagReset":
        return host.afterRewind();
      case "resume":
        return writeInputStates(host.connections.roster, data.inputs);
      case "reseed":
        return controller.core.clock.reseed(data.seed);
      case "lost":
        return this.remark(
          `An input (${data.what}) was too big, too deep or unreadable for the tape.`,
        );
    }
  }

  private async commit(present: Present[]): Promise<void> {
    const { headless, puppets } = this;
    const { state } = headless.controller.core.clock;
    const { seed, draws } = state;
    if (await puppets.dropAsDiscarded(present)) restoreHead(headless);
    // The commit may just have reseeded it.
    Object.assign(state, { seed, draws });
    await puppets.rearrange(present);
    void headless.host.connections.reconcile();
  }

  private answer(answer: Answer): void {
    if (!answer.asked) return;
    const { file } = this;
    const [take, tick] = answer.asked;
    // A clip has one take, whichever its inputs were made in.
    if (take > file.lastTake || tick <= file.survivesUntil(take)) this.answers.give(answer);
    else
      this.remark(`An answer to "${answer.name}" was asked for in a discarded take, and left out.`);
  }
}
