import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { FileTapeStore } from "doover";
import { expect, test } from "vitest";
import { match, numbersOf } from "../stores/league.js";
import { tempDir } from "../stores/temp.js";
import { doover } from "./doover.js";

function league() {
  const dir = tempDir();
  const matches = Array.from({ length: 7 }, (_, n) => match(n));
  for (const { id, bytes } of matches) writeFileSync(join(dir, `${id}.tape`), bytes);
  return { dir, matches, list: (...args: string[]) => doover(["list", dir, ...args]) };
}

test("list searches, and says how to get the next page", async () => {
  const { dir, matches, list } = league();
  const numbers = async (...args) => numbersOf(JSON.parse((await list(...args, "--json")).out));
  expect(await numbers("--player", "ann", "--room", "arena")).toEqual([6, 0]);
  expect(await numbers("--after", "2026-03-14 02:00", "--before", matches[4].id)).toEqual([3, 2]);
  expect((await list("--limit", "2")).out).toContain(`add: --before "${matches[5].id}"`);
  await new FileTapeStore(dir).keep(matches[1].id);
  expect((await list("--kept")).out).toMatch(/^ID.*\n.* complete, kept +Match 1\n$/);
  expect((await list("--name", "absent")).out).toMatch(/^No tapes in .* match\.\n$/);
  expect(await list("--after", "soon")).toMatchObject({
    code: 2,
    err: expect.stringContaining("2026-03-14"),
  });
});

test("list says why it leaves a file out", async () => {
  const { dir, matches, list } = league();
  writeFileSync(join(dir, "UPPER.TAPE"), matches[0].bytes);
  const { code, out, err } = await list("--json");
  expect([code, JSON.parse(out).length]).toEqual([0, 7]);
  expect(err).toMatch(/^doover: "UPPER.TAPE" is not listed. Rename it/);
});
