import { definePlugins } from "@colyseus/core";
import { MemoryTapeStore } from "doover";
import { DoOver, hostOnly } from "doover/colyseus";
import { afterAll, afterEach, beforeAll, beforeEach, expect, vi } from "vitest";
import { freshState, tidy } from "./mirror.js";
import { startServer, type TestRoom, type TestServer } from "./rooms.js";

/** The plugin line, as most tests want it. */
export const withDoOver = (options: object = {}) =>
  definePlugins([
    new DoOver({
      store: new MemoryTapeStore(),
      authorize: hostOnly(),
      resumeCountdownMs: 0,
      ...options,
    }),
  ]);

/** Lets simulated time pass, for every room's loop and patches. */
export const pass = (ms: number) => void vi.advanceTimersByTime(ms);

/**
 * A real server for one test file. Sockets are real, while intervals and `Date` are simulated, so
 * rooms run only when a test lets time pass. A decoder's complaint fails the test.
 */
export function useLiveRooms() {
  let server: TestServer;
  const rooms: TestRoom[] = [];
  beforeAll(async () => void (server = await startServer()));
  afterAll(() => server.stop());
  beforeEach(() => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "Date"] });
    vi.spyOn(console, "error");
  });
  afterEach(async () => {
    const complaints = vi.mocked(console.error).mock.calls;
    for (const { room } of rooms.splice(0)) await room.disconnect();
    vi.useRealTimers();
    vi.restoreAllMocks();
    expect(complaints).toEqual([]);
  });

  const watch = (game: TestRoom) => {
    const errors: any[] = [];
    rooms.push(game);
    game.doover?.on("error", (error: unknown) => errors.push(error));
    return {
      ...game,
      errors,
      /** Checks that every client has what a fresh joiner with its view would be sent. */
      async agree() {
        await game.settle();
        for (const { id, room } of game.connected()) {
          expect(tidy(room.state.toJSON())).toEqual(
            tidy(freshState(game.room, game.room.clients.get(id))),
          );
        }
      },
    };
  };
  const create = async (RoomClass: any, options = {}, name?: string) =>
    watch(await server.create(RoomClass, options, name));
  const existing = (roomId: string) => watch(server.existing(roomId));
  return Object.assign(create, { server: () => server, existing });
}
