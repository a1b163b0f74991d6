import { Room, definePlugins, type Client } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { DoOver } from "doover/colyseus";
import { HeadlessRoom } from "../../server/replay/headless/room.js";

const Piece = schema({ x: t.number(), name: t.string() }, "Piece");
const Board = schema({ round: t.number(), pieces: t.map(Piece) }, "Board");

/** A tape with what the simulation's lack: restore points, edits, messages, repairs, annotations, roles and a redo. */
export async function busyTape() {
  const store = new MemoryTapeStore();
  class Busy extends Room {
    override state = new Board({ round: 0 });
    override plugins = definePlugins([
      new DoOver({
        store,
        restorePointMs: 200,
        recordMessages: true,
        resumeCountdownMs: 0,
        seed: 1,
        metadata: { league: "A" },
        role: ({ sessionId }) => (sessionId === "p1" ? "player" : "spectator"),
      }),
    ]);
    log = "It began. ".repeat(100);
    memory = Uint8Array.from({ length: 4096 }, (_, i) => (i * i) >> 5);

    override onCreate() {
      this.setSimulationInterval(() => this.step(++this.state.round), 50);
    }

    override onJoin({ sessionId }: Client) {
      this.state.pieces.set(sessionId, new Piece({ x: 0, name: sessionId }));
    }

    step(round: number) {
      for (const piece of this.state.pieces.values()) piece.x += 0.5;
      this.log += `Round ${round}. `;
      this.memory = Uint8Array.of(round, ...this.memory);
      this.broadcast("round", { round });
      this.clients[0]?.sendBytes(7, Uint8Array.of(round));
      const odd = {
        zero: -0,
        seen: new Map([[round, new Set("\ud83d")]]),
        at: Float32Array.of(round),
      };
      this.plugins.doover.event("goal", odd);
    }
  }
  const headless = await HeadlessRoom.create(Busy);
  const { doover } = headless;
  for (const sessionId of ["p1", "p2"]) await headless.join({}, sessionId);
  await headless.run(20);
  for (const command of ["mark goal", "back 0.5", "commit", "redo", "resume"])
    await doover.run(command);
  await headless.run(10);
  doover.annotate({ winner: "p1", at: new Date(0) });
  const { tapeId } = await doover.stop();
  await doover.save("final");
  await headless.dispose();
  const source = await store.open(tapeId);
  return source.read(0, source.size);
}
