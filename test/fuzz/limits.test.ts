import { addExtension } from "msgpackr";
import { openTape } from "doover/tape";
import { afterEach, describe, expect, test } from "vitest";
import { limits } from "../../shared/limits.js";
import { pack, unpack } from "../../shared/tape/pack.js";
import { bytesSource } from "../../shared/tape/sources.js";
import { verifyTape } from "../../shared/tape/verify.js";
import { straight } from "../shared/tape/sample.js";
import { eventChain, growingWorld } from "./bombs.js";
import { takeApart } from "./records.js";

const sound = await takeApart(straight().bytes);
const { readingBytes } = limits;
const lowerLimit = () => Object.assign(limits, { readingBytes: 1_000_000 });
afterEach(() => void Object.assign(limits, { readingBytes }));

describe("P2 P6: MessagePack", () => {
  test("every kind of value that is written is read back", () => {
    const numbers = [
      1,
      -1,
      200,
      -100,
      6e4,
      -3e4,
      4e9,
      -2e9,
      0.1,
      2n ** 62n,
      -(2n ** 62n),
      2n ** 99n,
    ];
    const sized = [0, 15, 31, 255, 70_000].map((length) => [
      "x".repeat(length),
      Array(length).fill(null),
      Object.fromEntries(Array.from({ length }, (_, i) => [i, true])),
    ]);
    const dates = [0, 1.5e12 + 1, -1, NaN].map((ms) => new Date(ms));
    const value = [numbers, sized, dates, undefined];
    expect(unpack(pack(value, "It"))).toEqual(value);
    for (const length of [3, 300, 70_000]) {
      expect(unpack(pack(new Uint8Array(length), "It"))).toHaveLength(length);
    }
  });

  test.each([
    ["a record, for which msgpackr compiles a reader", [0xd4, 0x72, 0x40, 0x91, 0xa1, 0x61, 1]],
    ["a regular expression", [0xd4, 0x78, 0, 0x92, 0xa1, 0x61, 0xa0]],
    ["an error", [0xd4, 0x65, 0, 0x92, 0xa1, 0x61, 0xa0]],
    ["a set", [0xd4, 0x73, 0, 0x90]],
    ["the unused tag", [0xc1]],
    ["lists that claim the same bytes", [0x92, 0x92, 0x92, 1, 1]],
  ])("%s is refused", (_, bytes) => {
    expect(() => unpack(Uint8Array.from(bytes))).toThrow(
      expect.objectContaining({ code: "damaged" }),
    );
  });

  test("a value that only the game's own extension can read is refused when it is written", () => {
    class Vector {}
    addExtension({
      Class: Vector,
      type: 7,
      pack: () => Uint8Array.of(1),
      unpack: () => new Vector(),
    });
    expect(() => pack(new Vector(), "The event")).toThrow(/The event cannot be saved: extension 7/);
  });
});

describe("P6: records that each keep to their limit", () => {
  test("cannot add up to a world past it, by a seek, a walk or a verification", async () => {
    const bytes = growingWorld(sound, 40, 100_000);
    lowerLimit();
    const tape = await openTape(bytes);
    await expect(tape.stateAt(40)).rejects.toMatchObject({ code: "damaged" });
    expect(await tape.stateAt(9)).toMatchObject({ says: "start" });
    const { problems } = await verifyTape(bytesSource(bytes));
    expect(problems[0].message).toMatch(/the records since a keyframe take more than/);
    const walk = async () => {
      for await (const frame of (await openTape(bytes)).frames()) void frame;
    };
    await expect(walk()).rejects.toMatchObject({ code: "damaged" });
  });

  test("cannot add up to a list of events past it", async () => {
    const tape = await openTape(eventChain(sound, 10, 1, 1000));
    lowerLimit();
    await expect(tape.events()).rejects.toMatchObject({ code: "limit" });
    await expect(tape.inspect(0)).rejects.toMatchObject({ code: "limit" });
    expect(await tape.events({ limit: 3 })).toHaveLength(3);
  });
});
