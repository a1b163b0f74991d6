import type { Server } from "node:http";
import { Recording, type TapeStore } from "doover";
import { WebSocketServer, type WebSocket } from "ws";

const STEP_MS = 50;

/** A bouncing ball with a rewind, on a bare `ws` server. Whoever has been here longest is the host. */
export function serveBall(
  server: Server,
  store: TapeStore,
): { recording: Recording; stop(): void } {
  const world = { x: 0, speed: 3 };
  const sockets = new Map<string, WebSocket>();
  const recording = new Recording({
    world,
    store,
    authorize: (client) => client.id === sockets.keys().next().value,
  });
  const send = (socket: WebSocket, type: string, payload: unknown): void =>
    socket.send(JSON.stringify([type, payload]));

  let joined = 0;
  new WebSocketServer({ server, maxPayload: 4096 }).on("connection", (socket) => {
    const id = `player ${++joined}`;
    sockets.set(id, socket);
    const connection = recording.connect({
      id,
      send: (type, payload) => send(socket, type, payload),
    });
    socket.on("message", (data) => {
      try {
        const [type, payload] = JSON.parse(String(data)) as [string, unknown];
        // The game's own messages must not reach a frozen world.
        if (!connection.receive(type, payload) && !recording.frozen && type === "turn")
          world.speed *= -1;
      } catch {
        socket.close(1003, "Send [type, payload] as JSON.");
      }
    });
    socket.on("error", () => socket.terminate());
    socket.on("close", () => {
      sockets.delete(id);
      connection.close();
    });
  });

  void recording.arm();
  const loop = setInterval(() => {
    if (!recording.frozen) {
      world.x += world.speed;
      if (world.x <= 0 || world.x >= 300) world.speed = world.x <= 0 ? 3 : -3;
      recording.capture(STEP_MS);
    }
    // Sent while frozen too: that is how players see a scrub.
    for (const socket of sockets.values()) send(socket, "world", world);
  }, STEP_MS);
  return { recording, stop: () => clearInterval(loop) };
}
