import { readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { openTape } from "doover/tape";
import { withPeers } from "../../../server/cli/peers.js";
import { rewound, spoiled, straight } from "../../shared/tape/sample.js";
import { tempDir } from "../stores/temp.js";
import { doover } from "./doover.js";

function fileOf(bytes, name = "a.tape", dir = tempDir()) {
  writeFileSync(join(dir, name), bytes);
  return join(dir, name);
}

const json = async (...args) => JSON.parse((await doover([...args, "--json"])).out);

describe("the program", () => {
  test("gives its version, and an example for every command", async () => {
    const { version } = JSON.parse(readFileSync("package.json", "utf8"));
    for (const flag of ["--version", "-V"])
      expect(await doover([flag])).toEqual({ code: 0, out: `${version}\n`, err: "" });
    const listed = (await doover(["--help"])).out.split("Commands:")[1].split("\n\n")[0];
    const names = listed.match(/(?<=^ {2})\w+/gm).filter((name) => name !== "help");
    expect(names).toEqual(
      expect.arrayContaining(["demo", "list", "info", "show", "verify", "recover"]),
    );
    for (const name of names) {
      const { code, out } = await doover([name, "--help"]);
      expect([code, out]).toEqual([0, expect.stringMatching(`Examples?:\n.*doover ${name}`)]);
    }
  });

  test.each([
    [[], /Usage/],
    [["veriffy"], /Did you mean verify/],
    [["info"], /missing required argument/],
    [["show", "a.tape", "--tick", "1.5"], /whole number/],
    [["show", "a.tape", "--tick", "1", "--at", "goal"], /cannot be used with/],
    [["recover", "a.tape"], /--out/],
    [["demo", "--port", "70000"], /0 to 65535/],
    [["demo"], /PORT is "eighty"/],
  ])("exits with 2 on wrong usage: %j", async (args, message) => {
    const result = await doover(args, { env: { PORT: "eighty" } });
    expect(result).toEqual({ code: 2, out: "", err: expect.stringMatching(message) });
  });

  test.each(["info", "show", "verify", "recover"])(
    "%s says in one line what is wrong with a file",
    async (name) => {
      const dir = tempDir();
      const more = name === "recover" ? ["--out", join(dir, "out.tape")] : [];
      for (const [path, message] of [
        [join(dir, "absent.tape"), "There is no file"],
        [dir, "not a file"],
        [fileOf(""), "it is empty"],
        [fileOf("<html>A page, and no tape at all.</html>"), "not a DoOver tape"],
      ]) {
        const err = expect.stringMatching(`^doover: .*${message}.*\n$`);
        expect(await doover([name, path, ...more])).toEqual({ code: 1, out: "", err });
      }
      expect(readdirSync(dir)).toEqual([]);
    },
  );

  test("a tape's text cannot steer the terminal, or forge a line", async () => {
    const text = "a\x1b[2J\x9b\x07\r\nFORGED\u202eb";
    const sample = straight({ id: text, roomName: text, metadata: { [text]: text } }).mark(text);
    const file = fileOf(sample.fact({ kind: "name", name: text }).end().bytes);
    for (const args of [
      ["info", file],
      ["info", file, "--json"],
      ["list", dirname(file)],
      ["show", file, "--at", "?"],
    ]) {
      const { out, err } = await doover(args);
      expect(out + err).toContain("FORGED");
      expect(out + err).not.toMatch(/[^\P{Cc}\n]|\u202e|^FORGED/mu);
    }
    expect((await json("info", file)).name).toBe(text);
  });

  test("names the optional packages that are missing, and only those", async () => {
    const load = () => Promise.reject(new Error("Cannot find package"));
    await expect(withPeers("demo", ["commander", "@doover-test/absent"], load)).rejects.toThrow(
      /Run: npm install @doover-test\/absent$/,
    );
    await expect(withPeers("demo", ["commander"], load)).rejects.toThrow("Cannot find package");
  });
});

test("list shows a folder's tapes, newest first", async () => {
  const dir = tempDir();
  expect((await doover(["list", dir])).out).toMatch(/^No tapes/);
  const file = fileOf(straight().fact({ kind: "name", name: "Final" }).end().bytes, "a.tape", dir);
  fileOf(rewound({ createdAt: 1_800_000_000_000 }).bytes, "b.tape", dir);
  expect((await doover(["list", dir])).out.split("\n")).toEqual([
    expect.stringMatching(/^ID +RECORDED/),
    expect.stringMatching(/^b +2027-01-15 08:00:00Z +0:08.5 +85 .* incomplete$/),
    expect.stringMatching(/^a +2023-11-14 22:13:20Z +0:06.0 +60 .* complete +Final$/),
    "",
  ]);
  expect(await json("list", dir)).toMatchObject([{ id: "b" }, { id: "a" }]);
  for (const path of [join(dir, "absent"), file])
    expect((await doover(["list", path])).code).toBe(1);
});

test("info shows markers, takes and the audit log", async () => {
  const audit = { at: 0, by: "guest", command: "commit", fromTick: 9, toTick: 9 };
  const file = fileOf(
    rewound()
      .fact({ kind: "audit", ...audit, refused: "unauthorized" })
      .end().bytes,
  );
  const { out } = await doover(["info", file]);
  expect(out).toContain("Markers\n  0:01.0  tick 10  first blood\n\n");
  expect(out).toMatch(/1 +ticks 0 to 60 +rewound to tick 25 by host\n +2 +ticks 25 to 85 +kept/);
  expect(out).toMatch(/guest +commit +tick 9 +refused: unauthorized/);
  expect(await json("info", file)).toEqual((await openTape(file)).info);
});

test("show finds a tick by number, time, marker and take", async () => {
  const { bytes, truth } = rewound().end();
  const file = fileOf(bytes);
  expect(await json("show", file)).toEqual(truth[85]);
  expect(await json("show", file, "--tick", "0", "--world")).toEqual(truth[0]);
  expect(await json("show", file, "--at", "0:04,5")).toEqual(truth[45]);
  expect(await json("show", file, "--at", " First  BLOOD")).toEqual(truth[10]);
  expect(await json("show", file, "--at", "goal", "--take", "1")).toEqual(straight().truth[50]);
  expect((await doover(["show", file, "--at", "3s"])).out).toMatch(
    /^Tick 30, at 0:03.0\n{\n {2}"take": 2,/,
  );
  for (const [option, value, message] of [
    ["--tick", "86", "Ticks: 0 to 85"],
    ["--at", "1:00", "Times: 0:00.0 to 0:08.5"],
    ["--at", "goal", "Markers: first blood"],
    ["--take", "3", "The last is 2"],
  ]) {
    const err = expect.stringContaining(message);
    expect(await doover(["show", file, option, value])).toEqual({ code: 1, out: "", err });
  }
});

test("verify and recover tell a sound tape from a damaged one, by text and by exit code", async () => {
  const sample = straight().end();
  const { start } = sample.find("segment", 10);
  const bytes = spoiled(sample.bytes, start + 20);
  const file = fileOf(bytes);
  const out = join(dirname(file), "out.tape");
  const said = (code, text) => ({ code, out: expect.stringContaining(text), err: "" });
  expect(await doover(["verify", file])).toEqual(said(1, `damaged at byte ${start}`));
  expect(await doover(["recover", file, "--out", out])).toEqual(said(3, "Lost: ticks 11 to 29."));
  expect(await doover(["verify", out])).toEqual(said(0, "It does not hold ticks 11 to 29."));
  expect(await doover(["recover", out, "--out", `${out}2`])).toEqual(said(0, "Nothing was lost."));
  expect(await json("recover", file, "--out", `${out}3`)).toMatchObject({ lost: [[11, 29]] });
  expect(await json("verify", out)).toMatchObject({ ok: true, ticks: 40 });
  expect(statSync(out).mode & 0o777).toBe(0o600);
  const before = readFileSync(out);
  for (const taken of [file, out]) {
    const refused = { code: 1, out: "", err: expect.stringContaining("never overwritten") };
    expect(await doover(["recover", file, "--out", taken])).toEqual(refused);
  }
  expect([readFileSync(file), readFileSync(out)]).toEqual([Buffer.from(bytes), before]);
});

test("progress shows on a terminal, and is cleared", async () => {
  const { err } = await doover(["verify", fileOf(straight().end().bytes)], { isTTY: true });
  expect(err).toMatch(/^(\rVerifying \d+%){5,}\r.\[K$/);
});
