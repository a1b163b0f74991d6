import { seeded } from "../../support/random.js";
import { doOver, record } from "./recorded.js";
import { LongArena } from "./rooms/long-arena.js";

const TICKS_A_MINUTE = 30 * 60;

/** Five minutes of two players and four bots, with two do-overs, a reconnection and a ten-minute pause. */
export function recordDemoMatch() {
  const { below, next } = seeded(8);
  return record(LongArena, async (match) => {
    const { doover } = match;
    const join = (name: string) => match.join({ name, playerId: name.toLowerCase() });
    const players = [await join("Ann"), await join("Bob")];
    const playUntil = async (minute: number) => {
      while (doover.status().headTick < minute * TICKS_A_MINUTE) {
        const { state, headTick } = doover.status();
        if (state !== "recording") throw new Error(`The match is ${state} at tick ${headTick}.`);
        const input = { x: below(3) - 1, y: below(3) - 1, aim: next() * 6, fire: below(2) === 0 };
        players[below(6)]?.send("input", input);
        await match.run(1);
      }
    };
    await playUntil(1);
    await doOver(match, 300);
    await playUntil(2);
    // The demo holds no seats: its page joins again, as the same player.
    await players[1].drop();
    await playUntil(2.1);
    players[1] = await join("Bob");
    await playUntil(2.15);
    await doOver(match, 150);
    await playUntil(3);
    await doover.pause();
    players[0].send("chat", "back in ten");
    await match.run(10 * TICKS_A_MINUTE);
    await doover.resume();
    await playUntil(5);
  });
}
