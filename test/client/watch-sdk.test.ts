import { afterEach, expect, test, vi } from "vitest";
import { installedRoomClass } from "../../client/watch/sdk.js";

// What Vite 6 makes of an optional peer that is not installed.
vi.mock("@colyseus/sdk", () => ({ Room: undefined, default: {} }));
afterEach(() => void vi.doUnmock("colyseus.js"));

test("with neither SDK, watchTape says what to install", async () => {
  await expect(installedRoomClass()).rejects.toThrow("Install one, or give its Room class");
});

test("an SDK that a bundler has left empty is passed over for the one that is there", async () => {
  class Room {}
  vi.doMock("colyseus.js", () => ({ Room: undefined, default: { Room } }));
  expect(await installedRoomClass()).toBe(Room);
});
