import { Room } from "@colyseus/core";
import { expect, test } from "vitest";
import { commandRoom } from "../../../server/colyseus/admin/room-rpc.js";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { until } from "../../support/rooms.js";

const create = useLiveRooms();

/** It holds no seats, so whoever drops can only come back as a new session. */
async function start(options = {}) {
  class Table extends Room {
    plugins = withDoOver({ identify: (client) => client.userData.name, ...options });
    steps = 0;
    onCreate() {
      this.setSimulationInterval(() => void this.steps++, 100);
    }
    onJoin(client, joinOptions) {
      client.userData = joinOptions;
    }
  }
  const game = await create(Table);
  const [ann, bob] = [await game.join({ name: "ann" }), await game.join({ name: "bob" })];
  pass(3000);
  return { ...game, ann, bob };
}

test("a host who reloads during a vote is still the host and a voter, under a new session", async () => {
  const { ann, bob, drop, join, settle, doover } = await start({ vote: true });
  await bob.remote.run("propose 1");
  await drop(ann);
  await settle();
  expect(bob.remote.status).toMatchObject({ take: 1, vote: { voters: 2 } });
  expect(bob.remote.can("resume")).toBe(false);
  const back = await join({ name: "ann" });
  await back.remote.run("vote yes");
  await until(() => doover.status().take === 2);
  await settle();
  expect([back.remote.can("resume"), bob.remote.can("resume")]).toEqual([true, false]);
});

test("the host cannot end a scrub that a referee began by the admin routes", async () => {
  const { ann, room, doover } = await start();
  const asReferee = (text: string) => commandRoom(room.roomId, { text, by: "Rita" });
  await asReferee("back 1");
  await expect(ann.remote.run("commit")).rejects.toMatchObject({ code: "unauthorized" });
  expect(doover.status().referee).toBe("Rita");
  await asReferee("cancel");
  expect(await ann.remote.run("back 1")).not.toHaveProperty("referee");
});
