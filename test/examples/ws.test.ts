import { once } from "node:events";
import { createServer } from "node:http";
import { MemoryTapeStore } from "doover";
import { connect } from "doover/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { link } from "../../examples/ws/link.js";
import { serveBall } from "../../examples/ws/server.js";
import { until } from "../support/rooms.js";

test("a bare ws server takes its host's commands, and everyone follows", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { stop } = serveBall(server, new MemoryTapeStore());
  onTestFinished(() => void (stop(), server.close(), vi.useRealTimers()));
  const join = async () => {
    const socket = new WebSocket(`ws://127.0.0.1:${(server.address() as any).port}`);
    onTestFinished(() => socket.terminate());
    await once(socket, "open");
    const room = link(socket as any);
    const player = { remote: connect(room), x: 0 };
    room.onMessage("world", (world: any) => (player.x = world.x));
    return player;
  };
  const [host, guest] = [await join(), await join()];
  vi.advanceTimersByTime(2000);
  await expect(guest.remote.run("pause")).rejects.toMatchObject({ code: "unauthorized" });
  await until(() => guest.x === 120);
  expect(await host.remote.run("back 1.5")).toMatchObject({ tick: 10, pausedBy: "player 1" });
  vi.advanceTimersByTime(50);
  await until(() => guest.x === 30);
  expect(guest.remote.status.state).toBe("scrubbing");
});
