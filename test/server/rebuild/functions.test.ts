import { MemoryTapeStore } from "doover";
import { expect, test } from "vitest";
import { pass } from "../../support/live.js";
import { create, game, goOn, handOver, loaded } from "./going-on.js";

const nothing = () => undefined;

test("a closure that is called what a method is cannot be rebuilt", async () => {
  class Game extends game(nothing, new MemoryTapeStore()) {
    kill(id: string) {
      const respawn = () => this.respawn(id);
      this.clock.setTimeout(respawn, 1000);
    }
    respawn(id: string) {
      return id;
    }
  }
  const first = await create(Game, {}, "game");
  first.room.kill("ann");
  pass(100);
  const { doover } = await handOver(first, () => create(Game, {}, "game"));
  await expect(doover.commit()).rejects.toThrow("room.timers[0].handler (function respawn)");
});

test("a method in a field is found by name, though edited, on a tape that begins in mid-match", async () => {
  class Old extends game(nothing, new MemoryTapeStore()) {
    phase = this.lobby;
    lobby() {
      return "lobby";
    }
    fight() {
      return "fight";
    }
  }
  class New extends Old {
    fight() {
      return "today's fight";
    }
  }
  const first = await create(Old, {}, "game");
  first.room.phase = first.room.fight;
  pass(100);
  const second = await handOver(first, () => create(Old, {}, "game"));
  await goOn(second);
  pass(100);
  const third = await handOver(second, () => create(New, {}, "game"));
  await goOn(third);
  expect(third.room.phase()).toBe("today's fight");
});

test("a closure from onCreate may have been edited", async () => {
  const setUp = (room: any) => (room.bot = { think: () => "old" });
  const today = (room: any) => (room.bot = { think: () => "new" });
  const { room, doover } = await loaded(setUp, nothing, { today });
  await doover.commit();
  expect(room.bot.think()).toBe("new");
});

test("in a room that is armed late, onCreate's loop may have been edited, and stands for no later one", async () => {
  const store = new MemoryTapeStore();
  const shown = async (play: (room: any) => unknown) => {
    const first = await create(game(nothing, store, { autoArm: false }), {}, "game");
    pass(100);
    play(first.room);
    await first.doover.arm();
    pass(100);
    const today = (room: any) => room.setFixedTimestep(() => (room.state.n += 100), 20);
    return handOver(first, () => create(game(today, store, { autoArm: false }), {}, "game"));
  };
  const edited = await shown(nothing);
  await goOn(edited);
  const { n } = edited.room.state;
  pass(1000);
  expect(edited.room.state.n - n).toBe(2000);

  const { doover } = await shown((room) => room.setFixedTimestep(() => room.state.n--, 20));
  await expect(doover.commit()).rejects.toThrow("room.loop.callback (function)");
});

test("a function from onCreate may have been edited and put in `classes`", async () => {
  const store = new MemoryTapeStore();
  const [before, after] = [{ chase: () => "old" }.chase, { chase: () => "new" }.chase];
  const first = await create(
    game((room) => (room.brain = before), store),
    {},
    "game",
  );
  pass(100);
  const Today = game((room) => (room.brain = after), store, { classes: [after] });
  const { room, doover } = await handOver(first, () => create(Today, {}, "game"));
  await doover.commit();
  expect(room.brain).toBe(after);
});
