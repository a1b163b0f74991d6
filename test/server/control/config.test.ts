import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { FileTapeStore, loadConfig, Recording, S3TapeStore } from "doover";
import { DoOver } from "doover/colyseus";
import { openTape } from "doover/tape";
import { afterAll, expect, test } from "vitest";

const dir = mkdtempSync(join(tmpdir(), "doover-config-"));
const path = join(dir, "doover.toml");
afterAll(() => rmSync(dir, { recursive: true }));

function load(content: string | Buffer, room?: string) {
  writeFileSync(path, content);
  return loadConfig(path, room);
}

const SAMPLE = `# Défauts
window_seconds = 120 # two minutes
maxPauseSeconds = 300
metadata = { league_name = "Süd" }

[pause_quota]
count = 3
seconds = 45

[rooms.arena]
windowSeconds = 30
max_pause_seconds = false
pause_quota.count = 1
vote = true
`;
const DEFAULTS = {
  windowSeconds: 120,
  maxPauseSeconds: 300,
  metadata: { league_name: "Süd" },
  pauseQuota: { count: 3, seconds: 45 },
};
const ARENA = {
  ...DEFAULTS,
  windowSeconds: 30,
  maxPauseSeconds: false,
  pauseQuota: { count: 1, seconds: 45 },
  vote: true,
};

test("a room's keys go over the defaults, in either spelling", () => {
  expect([load(SAMPLE), load(SAMPLE, "chess"), load(SAMPLE, "constructor")]).toEqual([
    DEFAULTS,
    DEFAULTS,
    DEFAULTS,
  ]);
  expect(load(SAMPLE, "arena")).toEqual(ARENA);
  expect(loadConfig(pathToFileURL(path), "arena")).toEqual(ARENA);
  expect(load("")).toEqual({});
});

test("what it returns is options for the plugin and for a Recording", async () => {
  expect(new DoOver({ ...load(SAMPLE, "arena"), authorize: () => true }).status().state).toBe(
    "idle",
  );
  const recording = new Recording({ ...load(`store = "kept"\n${SAMPLE}`), world: {} });
  await recording.arm();
  expect((await recording.pause()).pauseEndsInMs).toBeGreaterThan(200_000);
  const { tapeId } = await recording.stop();
  await recording.save();
  const tape = await openTape(join(dir, "kept", `${tapeId}.tape`));
  expect(tape.info.metadata).toEqual(DEFAULTS.metadata);
});

test.each([
  ["a BOM", `\ufeff${SAMPLE}`],
  ["CRLF", SAMPLE.replaceAll("\n", "\r\n")],
  ["UTF-16", Buffer.from(`\ufeff${SAMPLE}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\ufeff${SAMPLE}`, "utf16le").swap16()],
  [
    "numbers and switches in quotes",
    SAMPLE.replace("= 45", '= "45"').replace("= true", '= "True"'),
  ],
  ["no-break spaces", SAMPLE.replaceAll(" = ", "\u00a0=\u00a0")],
  ["a Latin-1 comment", Buffer.concat([Buffer.from("# é\n", "latin1"), Buffer.from(SAMPLE)])],
])("%s makes no difference", (_, content) => {
  expect(load(content, "arena")).toEqual(ARENA);
});

test.each([
  ["window_secnds = 1", 'there is no option "window_secnds". Did you mean "window_seconds"?'],
  ["resumeCountdownSeconds = 1", 'Did you mean "resumeCountdownMs"?'],
  ["[room.arena]\nvote = true", 'Did you mean "rooms"?'],
  ["[rooms.chess]\nsav = 1", '[rooms.chess]: there is no option "sav". Did you mean "save"?'],
  ["[pause_quota]\ncuont = 1", 'Did you mean "pause_quota.count"?'],
  ["[pause_quota]\ncount = 1.5", '"pause_quota.count" cannot be 1.5'],
  ['window_seconds = "ten"', '"window_seconds" cannot be "ten"'],
  ['save = "sometimes"', '"ask"|"always"|"never"'],
  ['store = ""', '"store" cannot be ""'],
  ["vote = 3", "expected a table of majority, seconds, restricted"],
  ["auto_arm = true\nautoArm = false", '"auto_arm" and "autoArm" are one option'],
  ["authorize = true", "can only be given in code"],
  ["[rooms]\nvote = true", '"rooms.vote" is not a table'],
  ["seed = 1\nsave = ask", "line 2"],
  ['store = { dir = "a", bucket = "b" }', "expected either dir"],
  ['[store]\ndir = "a"\nretention.max_age = 3', 'Did you mean "store.retention.max_age_days"?'],
  [Buffer.from('seed = "é"', "latin1"), "not UTF-8"],
])("%j is refused, with the file and what to do", (content, message) => {
  expect(() => load(content, "arena")).toThrow(message);
  expect(() => load(content)).toThrow(
    expect.objectContaining({ code: "bad_option", message: expect.stringContaining(path) }),
  );
});

test("text stays as it is written wherever text will do", () => {
  expect(
    load(`seed = "007"\nsave = "Always"\nmetadata = "a\u00a0b" # it's\nrandom\u00a0= 'reseed'`),
  ).toEqual({
    seed: "007",
    save: "always",
    metadata: "a\u00a0b",
    random: "reseed",
  });
});

test("a missing file is named", () => {
  expect(() => loadConfig(join(dir, "none.toml"))).toThrow("none.toml: there is no such file");
});

test("a store is a folder beside the file, shared by its rooms, or a bucket", () => {
  const text = `store = "tapes"\n[rooms.final.store]\nbucket = "finals"\nspool_dir = false`;
  const { store } = load(text);
  expect((store as FileTapeStore).dir).toBe(join(dir, "tapes"));
  expect(load(text, "arena").store).toBe(store);
  expect(load(text, "final").store).toBeInstanceOf(S3TapeStore);
});
