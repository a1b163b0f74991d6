import { expect, test } from "vitest";
import { HeadlessRoom } from "../../../server/replay/headless/room.js";
import { seeded, type Random } from "../../support/random.js";
import { CardGame, Predicted, Shooter } from "./styles.js";

const BEATS = 240;

const STYLES = [
  {
    RoomClass: Shooter,
    drive: (player: any, random: Random) =>
      random.chance(0.6) ? player.send("fire") : player.send("steer", random.next() * 7),
    isEventful: (state: any) => state.kills > 2,
  },
  {
    RoomClass: CardGame,
    drive: (player: any, random: Random) =>
      random.chance(0.15) && player.send("play", random.below(3)),
    isEventful: (state: any) => state.timeouts > 2 && state.pile.length === 5,
  },
  {
    RoomClass: Predicted,
    drive: (player: any, random: Random) => player.input({ push: random.below(3) - 1 }),
    isEventful: (state: any) => state.tick === BEATS - 1,
  },
];

test.each(STYLES)(
  "$RoomClass.name runs again identically after each of 100 random rewinds",
  async ({ RoomClass, drive, isEventful }) => {
    const doover = { save: "never", captureGlobals: true, seed: 1, resumeCountdownMs: 0 } as const;
    const game = await HeadlessRoom.create<any>(RoomClass, { doover, decode: true });
    const players = [await game.join(), await game.join(), await game.join()];
    const look = () => JSON.stringify([game.room.state, game.room.clock.elapsedTime]);
    const sights = () => players.map((player) => (player.state as any).toJSON());

    /** The inputs and the length of a beat depend on its number alone. */
    const beat = (number: number) => {
      const random = seeded(number);
      const before = game.doover.status().headTick;
      game.step(RoomClass === Predicted ? undefined : 30 + random.below(8));
      for (const player of RoomClass === CardGame ? players : []) drive(player, random);
      game.patch();
      const seen = { look: look(), sights: sights() };
      const { headTick } = game.doover.status();
      return { seen, tick: headTick > before ? headTick : undefined };
    };
    const play = (number: number) => {
      const random = seeded(-number);
      for (const player of RoomClass === CardGame ? [] : players) drive(player, random);
      return beat(number);
    };

    const first = Array.from({ length: BEATS }, (_, number) => play(number));
    expect(isEventful(game.room.state)).toBe(true);
    const ticks = first.map(({ tick }) => tick);
    const random = seeded(42);
    let head = BEATS - 1;
    for (let rewinds = 0; rewinds < 100; rewinds++) {
      let from = Math.max(0, head - 1 - random.below(20));
      while (from > 0 && ticks[from] === undefined) from--;
      if (ticks[from] === undefined) from = ticks.findIndex((tick) => tick !== undefined);
      const isDropping = RoomClass === Predicted && random.chance(0.3);
      if (isDropping) await players[1].drop();
      await game.doover.seek(ticks[from]!);
      if (isDropping && random.chance(0.5)) await players[1].reconnect();
      game.step(5000);
      await game.doover.commit();
      if (!players[1].connected) await players[1].reconnect();
      await game.doover.resume();
      expect(look()).toBe(first[from].seen.look);
      head = Math.min(BEATS - 1, from + 1 + random.below(19));
      for (let number = from + 1; number <= head; number++) {
        const again = play(number);
        ticks[number] = again.tick;
        expect(again.seen).toEqual(first[number].seen);
      }
    }
    expect(game.doover.status().take).toBe(101);
    await game.dispose();
  },
);
