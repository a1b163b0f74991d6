import type { Server as HttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Server, matchMaker } from "@colyseus/core";
import { Client } from "@colyseus/sdk";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { connect } from "doover/client";
import { WebSocket } from "ws";
import { has } from "./version.js";

// Colyseus reads this global when a client reconnects, and Node 20 does not have it.
if (has.dropHooks) globalThis.WebSocket ??= WebSocket as any;
else globalThis.WebSocket = WebSocket as any;

/** Resolves once `condition` holds, and fails with its source if it never does. */
export async function until(condition: () => unknown, limitMs = 20_000) {
  const deadline = performance.now() + limitMs;
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`Still not true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
}

/** A real Colyseus server on loopback. Colyseus allows one for each process, so one for each test file. */
export async function startServer(options = {}, port = 0) {
  const transport = new WebSocketTransport();
  const server = new Server({ transport, greet: false, gracefullyShutdown: false, ...options });
  // On a slow machine, the SDK of 0.16 can reuse an idle socket just as the server closes it.
  (transport.server as HttpServer).keepAliveTimeout = 0;
  await server.listen(port, "127.0.0.1");
  const url = `http://127.0.0.1:${(transport.server!.address() as AddressInfo).port}`;
  const sdk = new Client(url);
  let defined = 0;

  /** Wraps an SDK room. `frames` is every frame that it has received since. */
  async function seat(room: any, hasState: boolean) {
    const frames: Uint8Array[] = [];
    room.connection.transport.ws.addEventListener("message", (event: any) => {
      frames.push(new Uint8Array(event.data).slice());
    });
    if (room.reconnection) room.reconnection.enabled = false;
    room.request ??= (type: string, payload: unknown) =>
      new Promise((resolve) => {
        const stop = room.onMessage("!", (answer: unknown) => (stop(), resolve(answer)));
        room.send("?");
        room.send(type, payload);
      });
    const remote = connect(room);
    // The SDK of 0.16 has no ping, but its socket has.
    const { ws } = room.connection.transport;
    const ping = () =>
      new Promise((resolve) => (room.ping ? room.ping(resolve) : ws.once("pong", resolve).ping()));
    await ping();
    if (hasState) await until(() => room.state);
    return { room, remote, frames, ping, id: room.sessionId as string };
  }

  /** Makes a room of a class. `room` is the server's own instance. */
  async function create(RoomClass: any, createOptions = {}, name = `room${defined++}`) {
    server.define(name, RoomClass);
    return existing((await matchMaker.createRoom(name, createOptions)).roomId);
  }

  /** The same for a room that is there already. */
  function existing(roomId: string) {
    const room: any = matchMaker.getLocalRoomById(roomId);
    const players: Player[] = [];
    const add = async (joining: Promise<unknown>) => {
      players.push(await seat(await joining, room.state !== undefined));
      return players.at(-1)!;
    };
    const connected = () => players.filter((player) => player.room.connection.isOpen);
    return {
      room,
      doover: room.plugins?.doover ?? room.doover,
      connected,
      join: (joinOptions = {}) => add(sdk.joinById(roomId, joinOptions)),
      /** Joins under a session id that the server has chosen. */
      async joinAs(sessionId: string, joinOptions = {}) {
        await room._reserveSeat(sessionId, joinOptions);
        const listing = { name: room.roomName, roomId, processId: matchMaker.processId };
        return add(sdk.consumeSeatReservation({ ...listing, room: listing, sessionId } as any));
      },
      reconnect: (player: Player) => add(sdk.reconnect(player.room.reconnectionToken)),
      /** Cuts a connection as a network would, and waits for the room to notice. */
      async drop(player: Player) {
        room.clients.get(player.id).ref.terminate();
        await until(() => !room.clients.get(player.id) && !player.room.connection.isOpen);
      },
      async leave(player: Player) {
        await player.room.leave();
        await until(() => !room.clients.get(player.id));
      },
      /** Waits until the room has all that clients sent, and they have all that it has to send. */
      async settle() {
        await Promise.all(connected().map((player) => player.ping()));
        room.broadcastPatch();
        await Promise.all(connected().map((player) => player.ping()));
      },
    };
  }

  type Player = Awaited<ReturnType<typeof seat>>;
  return { server, url, sdk, create, existing, stop: () => server.gracefullyShutdown(false) };
}

export type TestServer = Awaited<ReturnType<typeof startServer>>;
export type TestRoom = Awaited<ReturnType<TestServer["create"]>>;
export type Player = Awaited<ReturnType<TestRoom["join"]>>;
