import { roles } from "doover";
import { pino } from "pino";
import { expect, test } from "vitest";
import { limits } from "../../../shared/limits.js";
import { table } from "./table.js";

const brief = ({ by, command, fromTick, toTick, refused, count }: any) =>
  [by, command, `${fromTick}>${toTick}`, refused, count].filter(Boolean).join(" | ");

test("C6: every command goes to the log and the tape, with who, when and which ticks", async () => {
  const logged: any[] = [];
  const logger = pino({ level: "info" }, { write: (line) => logged.push(JSON.parse(line)) });
  const began = Date.now();
  const { join, audit, recording } = await table({ authorize: roles(), logger });
  const [ann, bob] = [join("ann"), join("bob")];
  await bob.run("pause");
  await bob.run("frobnicate");
  await ann.run("back 5");
  await ann.run("resume");
  await ann.run("commit");
  await recording.barrier("paid");
  const entries = await audit();
  expect(entries.map(brief)).toEqual([
    "server | arm | 0>0",
    "bob | pause | 100>100 | unauthorized",
    "bob | (unreadable) | 100>100 | unknown_command",
    "ann | back 5 | 100>50",
    "ann | resume | 50>50 | wrong_state",
    "ann | commit | 100>50",
    "server | mark paid (barrier) | 50>50",
    "server | stop | 50>50",
    "server | save | 50>50",
  ]);
  expect(entries.every(({ at }) => at >= began && at <= Date.now())).toBe(true);
  expect(logged.filter((line) => line.audit).map((line) => line.audit)).toEqual(entries);
});

test("a drag and a flood are a few entries, and the flood is counted in full", async () => {
  const { join, audit } = await table({ authorize: roles() });
  const [ann, bob] = [join("ann"), join("bob")];
  const replies = [];
  for (let i = 0; i < 3000; i++) replies.push(ann.run(`seek ${i % 90}`), bob.run("commit"));
  await Promise.all(replies);
  const entries = await audit();
  expect(entries.length).toBeLessThan(20);
  const refusals = entries.filter(({ refused }) => refused);
  expect(new Set(refusals.map(({ refused }) => refused))).toEqual(
    new Set(["unauthorized", "rate_limited"]),
  );
  expect(refusals.reduce((sum, { count = 1 }) => sum + count, 0)).toBe(3000);
  const drags = entries.filter(({ by }) => by === "ann");
  expect([drags[0].fromTick, drags.at(-1)!.toTick]).toEqual([100, 2999 % 90]);
});

test("a flood under ever new names stops at the limit, and commits are still kept", async () => {
  const { join, audit, recording } = await table();
  const many = limits.auditRuns + 700;
  for (let i = 0; i < many; i++) {
    const guest = join(`guest${i}`);
    await guest.run("pause");
    guest.close();
  }
  await recording.back(1);
  await recording.commit();
  const entries = await audit();
  const refusals = entries.filter(({ refused }) => refused);
  expect(refusals.length).toBe(limits.auditRuns + 1);
  expect(refusals.at(-1)).toMatchObject({ by: "(several)", count: 700 });
  expect(entries.map(brief)).toContain("server | commit | 100>90");
});
