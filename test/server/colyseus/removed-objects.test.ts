import { MemoryTapeStore } from "doover";
import { describe, expect, test } from "vitest";
import { pass } from "../../support/live.js";
import { Thing, create, game, loaded } from "../rebuild/going-on.js";

describe.each([
  ["a plain object", (room: any) => [(room.foes = []), { hp: 100 }]],
  ["a Schema", (room: any) => [room.state.list, new Thing({ hp: 100 })]],
])("%s that has left the world, and that a closure still holds", (_, make) => {
  const withBoss = (diesMs: number) => (room: any) => {
    const [foes, boss] = make(room);
    foes.push(boss);
    room.bossHp = () => boss.hp;
    room.clock.setTimeout(() => (foes.pop().hp = 0), diesMs);
  };

  test.each([
    [["seek 1", "cancel"], 0],
    [["seek 1", "seek 8", "commit"], 0],
    [["seek 1", "seek 8", "seek 2", "commit"], 100],
  ])("after %j it has %i hp", async (commands, hp) => {
    const match = await create(game(withBoss(200), new MemoryTapeStore()));
    await match.join();
    pass(500);
    for (const text of commands) await match.doover.run(text);
    await match.agree();
    expect(match.room.bossHp()).toBe(hp);
  });

  test("is as it was after a review", async () => {
    const settings = { today: withBoss(50), idleMs: 200 };
    const { room, doover } = await loaded(withBoss(9000), () => undefined, settings);
    expect(room.bossHp()).toBe(100);
    await doover.cancel();
    expect(room.bossHp()).toBe(0);
  });
});
