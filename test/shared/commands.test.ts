import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkCommand, COMMAND_NAMES, parseCommand } from "../../shared/commands.js";
import { DoOverError } from "../../shared/errors.js";
import { foldLabel, nearest } from "../../shared/suggest.js";
import { formatTime, parseSeconds } from "../../shared/time.js";

const refusal = (code: string, words: string) =>
  expect.objectContaining({ code, message: expect.stringContaining(words) });

describe("typed commands", () => {
  test.each<[string, string, ...unknown[]]>([
    ["pause", "pause"],
    ["  /REWIND \t Pause\r\n", "pause"],
    ["/pause", "pause"],
    ["／ｒｅｗｉｎｄ\u3000ｂａｃｋ\u3000５", "back", 5],
    ["back\u00a05s", "back", 5],
    ["back5", "back", 5],
    ["back 5 Seconds", "back", 5],
    ["back 500ms", "back", 0.5],
    ["back 1.5", "back", 1.5],
    ["back 1,5", "back", 1.5],
    ["back 1m 30s", "back", 90],
    ["back ٥", "back", 5],
    ["step +3", "step", 3],
    ["step −3", "step", -3],
    ["step-3 ticks", "step", -3],
    ["seek 1,200", "seek", 1200],
    ["to 1:30", "to", 90],
    ["to 1:02:03", "to", 3723],
    ["to 90", "to", 90],
    ['to "90"', "to", "90"],
    ["to Round  2", "to", "Round 2"],
    ["to 2nd goal", "to", "2nd goal"],
    ["MARK First Blood", "mark", "First Blood"],
    ["mark “初ゴール”", "mark", "初ゴール"],
    ["mark 'Ann's goal'", "mark", "Ann's goal"],
    ['mark "a" and "b"', "mark", '"a" and "b"'],
    ["mark 👩‍👩‍👧", "mark", "👩‍👩‍👧"],
    ["mark a\u001b\u202eb", "mark", "ab"],
    ["save", "save"],
    ["save ../Final", "save", "../Final"],
    ["load AbC-1", "load", "AbC-1"],
    ["speed 2x", "speed", 2],
    ["speed 0,25", "speed", 0.25],
    ["speed 50%", "speed", 0.5],
    ["propose", "propose"],
    ["propose 5", "propose", 5],
    ["propose goal", "propose", "goal"],
    ["vote Y", "vote", true],
    ["vote no", "vote", false],
  ])("%j", (text, name, ...args) => expect(parseCommand(text)).toEqual({ name, args }));

  test.each<[unknown, string, string]>([
    ["/rewind", "unknown_command", "arm, stop, pause"],
    ["", "unknown_command", "arm, stop, pause"],
    ["puase", "unknown_command", 'Did you mean "pause"?'],
    ["comit", "unknown_command", 'Did you mean "commit"?'],
    ["unpause", "unknown_command", 'Did you mean "resume"?'],
    ["/rewind 5", "unknown_command", 'Did you mean "back 5"?'],
    ["constructor", "unknown_command", "Commands:"],
    ["back", "bad_argument", "Try back 5"],
    ["back -5", "bad_argument", '"-5"'],
    ["back soon", "bad_argument", '"soon"'],
    ["step", "bad_argument", "Try step -3"],
    ["step 1.5", "bad_argument", "whole number"],
    ["seek -1", "bad_argument", "0 or more"],
    ["to -1", "bad_argument", "0 or more"],
    ['mark " "', "bad_argument", "a label"],
    ["speed 5", "bad_argument", "0.25 to 4"],
    ["vote maybe", "bad_argument", "yes or no"],
    ["commit now", "bad_argument", "nothing after it"],
    [`back ${"9".repeat(400)}`, "bad_argument", "a time"],
    [`mark ${"x".repeat(121)}`, "too_long", "120"],
    ["x".repeat(513), "too_long", "512"],
    [{ text: "pause" }, "bad_argument", "an object"],
  ])("refusal %#", (text, code, words) => {
    expect(() => parseCommand(text)).toThrow(refusal(code, words));
  });

  test("any text is a command that code could give, or a refusal", () => {
    const rest = fc.oneof(fc.string({ unit: "binary" }), fc.stringMatching(/^[-+0-9:.,smx" ]*$/));
    const property = fc.property(fc.constantFrom(...COMMAND_NAMES, ""), rest, (name, text) => {
      let command;
      try {
        command = parseCommand(`${name} ${text}`);
      } catch (error) {
        expect(error).toBeInstanceOf(DoOverError);
        return;
      }
      expect(checkCommand(command.name, command.args)).toEqual(command);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

describe("commands given in code", () => {
  test("are cleaned", () => {
    expect(checkCommand("mark", [" a\n b\0 "]).args).toEqual(["a b"]);
    expect(checkCommand("mark", ["😀".repeat(120)]).args).toEqual(["😀".repeat(120)]);
    expect(checkCommand("save", [undefined]).args).toEqual([]);
    expect(checkCommand("to", ["90"]).args).toEqual(["90"]);
    expect(checkCommand("step", [-0]).args).toEqual([0]);
  });

  test.each<[any, ...unknown[]]>([
    ["back", NaN],
    ["back", Infinity],
    ["back", "5"],
    ["seek", 1.5],
    ["to", null],
    ["mark", Symbol("x")],
    ["speed", 0],
    ["vote", "yes"],
    ["pause", 1],
    ["back", 1, 2],
  ])("refusal %#: %s", (name, ...args) => {
    expect(() => checkCommand(name, args)).toThrow(refusal("bad_argument", `"${name}"`));
  });
});

test("labels fold across case, form and spacing", () => {
  for (const [a, b] of [
    ["Straße", "STRASSE"],
    ["e\u0301", "É"],
    ["ΟΔΟΣ", "οδοσ"],
    ["İstanbul", "istanbul"],
    [" Ｒound\u00a0 2", "round 2"],
  ]) {
    expect(foldLabel(a)).toBe(foldLabel(b));
  }
  expect(foldLabel("é")).not.toBe(foldLabel("e"));
});

test("near misses come best first, and far ones not at all", () => {
  expect(nearest("GAOL", ["round 2", "goal"])).toEqual(["goal"]);
  expect(nearest("round 1", ["rounds 12", "round 2", "round 2", "x"], 5)).toEqual([
    "round 2",
    "rounds 12",
  ]);
  expect(nearest("first", ["first blood"])).toEqual(["first blood"]);
  expect(nearest("banana", COMMAND_NAMES)).toEqual([]);
  expect(nearest("a".repeat(1e6), ["a".repeat(1e6)])).toEqual([]);
});

test("times are shown to the tenth, and read back", () => {
  const shown = [0, 90_500, 59_999, 999.9999999, 3_723_000, -1500].map(formatTime);
  expect(shown).toEqual(["0:00.0", "1:30.5", "0:59.9", "0:01.0", "1:02:03.0", "-0:01.5"]);
  expect(shown.map(parseSeconds)).toEqual([0, 90.5, 59.9, 1, 3723, -1.5]);
  for (const text of ["", "-", "s", "1:75", "1:60:00", "1e3", "0x10", "1.2.3", "goal"]) {
    expect(parseSeconds(text), text).toBeUndefined();
  }
});

test.each([
  ["undo", []],
  ["UNDO2", [2]],
  ["undo 3 moves", [3]],
  ["load abc take 1", ["abc", { take: 1 }]],
  ["load grand final Take2", ["grand final", { take: 2 }]],
  ['load "my take 2"', ["my take 2"]],
  ["name abc grand final", ["abc", "grand final"]],
])("%s is read with the arguments %j", (text, args) => {
  expect(parseCommand(text).args).toEqual(args);
});

test.each(["undo 0", "undo -1", "undo 1.5", "redo 2", "load abc take 0", "name", "name abc"])(
  "%s is refused as a bad argument",
  (text) =>
    expect(() => parseCommand(text)).toThrow(expect.objectContaining({ code: "bad_argument" })),
);
