import { mkdtemp, readFile, readdir, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Writable } from "node:stream";
import { openGhost, openTape } from "doover/tape";
import { afterAll, describe, expect, test } from "vitest";
import { runCli } from "../../../server/cli/program.js";
import { noteOf } from "../../../shared/playback/messages.js";
import { pack } from "../../../shared/tape/pack.js";
import { cardGame, roomRoot } from "../../shared/playback/cards.js";
import { inflated, marker, race, raceWithDoOver, record } from "../../shared/playback/tapes.js";

const dir = await mkdtemp(join(tmpdir(), "doover-review-"));
afterAll(() => rm(dir, { recursive: true }));

async function save(name: string, bytes: Uint8Array | Promise<Uint8Array>) {
  await writeFile(join(dir, name), await bytes);
  return join(dir, name);
}

async function doover(...args: string[]) {
  const result = { out: "", err: "", mostQueued: 0 };
  const sink = (key: "out" | "err") =>
    new Writable({
      write(chunk, _, done) {
        result[key] += chunk;
        result.mostQueued = Math.max(result.mostQueued, this.writableLength);
        if (this.writableNeedDrain) setImmediate(done);
        else done();
      },
    });
  const io = { stdout: sink("out"), stderr: sink("err"), env: {} };
  const code = await runCli(args, io);
  await new Promise((resolve) => io.stdout.end(resolve));
  return { code, ...result, lines: result.out.split("\n").slice(0, -1) };
}

const plain = await save("race.tape", race(100, { facts: [marker("goal", 30), marker("7", 60)] }));
const redone = await save("redone.tape", raceWithDoOver());
const cards = await save("cards.tape", cardGame());

describe("doover diff", () => {
  test("prints changes as text and as JSON", async () => {
    expect((await doover("diff", plain, "12", "40")).lines).toEqual([
      "~ cars.ana.x: 12 → 40",
      '- cars.bo: {"name":"Bo","x":-24,"y":5}',
      '- coin: {"worth":5}',
      "3 differences from tick 12 to tick 40.",
    ]);
    const json = await doover("diff", plain, "0:01", "goal", "--json");
    expect(JSON.parse(json.out)).toEqual(await (await openTape(plain)).diff(20, 30));
    expect((await doover("diff", plain, "7", "7")).out).toContain("0 differences from tick 7");
    expect((await doover("diff", redone, "99", "100", "--take", "1")).out).toContain("99 → 100");
  });

  test("says what there is", async () => {
    expect(await doover("diff", plain, "0", "101")).toMatchObject({
      code: 1,
      err: expect.stringContaining("0 to 100"),
    });
    expect((await doover("diff", plain, "0", "gaol")).err).toContain("goal");
    expect((await doover("diff", plain, "0")).code).toBe(2);
  });
});

describe("doover export", () => {
  test("prints a line per tick, at the reader's pace", async () => {
    const long = await save("long.tape", race(8000));
    const { lines, mostQueued, out } = await doover("export", long, "--format", "jsonl");
    expect(lines).toHaveLength(8001);
    const state = await (await openTape(long)).stateAt(11);
    expect(JSON.parse(lines[11])).toEqual({ tick: 11, timeMs: 550, state });
    expect(mostQueued).toBeLessThan(out.length / 4);
    const some = await doover("export", plain, "--from", "goal", "--to", "2s", "--step", "4");
    expect(some.lines.map((line) => JSON.parse(line).tick)).toEqual([30, 34, 38, 40]);
  });

  test("writes CSV of chosen fields, with a row for each match of a star", async () => {
    const csv = async (fields: string) =>
      (await doover("export", plain, "--fields", fields, "--from", "12", "--to", "13")).lines;
    expect(await csv("cars.bo.x, coin.worth")).toEqual([
      "tick,timeMs,cars.bo.x,coin.worth",
      "12,600,-24,5",
      "13,650,-26,",
    ]);
    expect((await csv("cars.*.x,lap")).slice(0, 3)).toEqual([
      "tick,timeMs,key,cars.*.x,lap",
      "12,600,ana,12,0",
      "12,600,bo,-24,0",
    ]);
    const wrong = await doover("export", plain, "--fields", "cars.ana.nmae");
    expect(wrong).toMatchObject({
      code: 1,
      out: "",
      err: expect.stringContaining("cars.ana.name"),
    });
  });

  test("things of different lists share no row of CSV, and those of one name do", async () => {
    const world = {
      planets: [{ ships: 5 }, { ships: 6 }],
      agents: [{ reward: 1 }],
      players: { ana: { x: 3 } },
      scores: { ana: 9 },
    };
    const file = await save("planets.tape", record({ ticks: 0, root: { world } }));
    const fields = "planets.*.ships,agents.*.reward,players.*.x,scores.*";
    expect((await doover("export", file, "--fields", fields)).lines).toEqual([
      `tick,timeMs,key,${fields}`,
      "0,0,planets[0],5,,,",
      "0,0,planets[1],6,,,",
      "0,0,agents[0],,1,,",
      "0,0,ana,,,3,9",
    ]);
    expect((await doover("export", file, "--fields", "planets.*.ships")).lines[1]).toBe("0,0,0,5");
  });

  test("messages come with their ticks, or by themselves, and --player keeps to that player's", async () => {
    const sent = (tick: number, type: string, data: unknown, to?: string[]) =>
      noteOf({ tick, type, payload: pack(data, type), ...(to && { to }) });
    const notes = [sent(1, "chat", "=hi"), sent(3, "hand", { ace: 1 }, ["ana", "bo"])];
    const script = {
      ticks: 4,
      root: roomRoot({}),
      header: { kind: "room", messages: true },
      notes,
    } as const;
    const facts = [{ kind: "player", identity: "cy" } as const];
    const file = await save("talk.tape", record({ ...script, facts }));
    const frames = (await doover("export", file, "--step", "2")).lines.map((line) =>
      JSON.parse(line),
    );
    expect(frames.map(({ messages }) => messages?.map(({ type }: any) => type))).toEqual([
      undefined,
      ["chat"],
      ["hand"],
    ]);
    expect((await doover("export", file, "--messages", "--format", "csv")).lines).toEqual([
      "tick,timeMs,type,to,data",
      "1,50,chat,,'=hi",
      '3,150,hand,"[""ana"",""bo""]","{""ace"":1}"',
    ]);
    expect((await doover("export", file, "--messages", "--player", "cy")).lines).toEqual([
      '{"tick":1,"timeMs":50,"type":"chat","data":"=hi"}',
    ]);
    expect((await doover("export", plain, "--messages")).err).toContain("recordMessages");
  });

  test("users' text never becomes a formula, or steers a terminal", async () => {
    const said = [
      "=1+1",
      "+1",
      "-1",
      "@a",
      "\t=1",
      " =1",
      "\r=1",
      "＝1",
      "a;=1",
      'a,"b"\nc',
      "\x1b[2J",
    ];
    const world = { said, by: { "=key": 1 } };
    const file = await save("said.tape", record({ ticks: 0, root: { world } }));
    const { out } = await doover(
      "export",
      file,
      "--fields",
      said.map((_, i) => `said.${i}`).join(),
    );
    expect(out.slice(out.indexOf("\n") + 1)).toBe(
      `0,0,'=1+1,'+1,'-1,'@a,' =1,' =1,' =1,'＝1,"a;'=1","a,""b""\nc",[2J\n`,
    );
    expect((await doover("export", file, "--fields", "by.*")).lines[1]).toBe("0,0,'=key,1");
  });

  test("P5 cuts a clip into a new private file, and overwrites nothing", async () => {
    const out = join(dir, "clip.tape");
    expect((await doover("export", plain, "--from", "10", "--to", "goal", "--out", out)).code).toBe(
      0,
    );
    expect((await openTape(out)).info).toMatchObject({ firstTick: 10, headTick: 30 });
    expect((await stat(out)).mode & 0o777).toBe(0o600);
    expect((await doover("export", plain, "--out", out)).err).toContain("already exists");
    expect((await openTape(out)).info.headTick).toBe(30);
  });

  test("S17 --public and --player hold in every format", async () => {
    const out = join(dir, "public.tape");
    await doover("export", cards, "--public", "--out", out);
    expect(await inflated(await readFile(out))).not.toMatch(/SECRET|ANA/);
    const hers = await doover("export", cards, "--player", "ana", "--world");
    expect([hers.lines.length, hers.out.includes("ANA-ace"), hers.out.includes("SECRET")]).toEqual([
      81,
      true,
      false,
    ]);
    expect((await doover("export", cards, "--public", "--fields", "players.bo.hand")).code).toBe(1);
    expect((await doover("export", cards, "--player", "anna")).err).toContain("Players: ana, bo.");
    expect((await doover("export", plain, "--public", "--out", join(dir, "no.tape"))).code).toBe(1);
    expect(await readdir(dir)).not.toContain("no.tape");
  });

  test("S19 a cut tape gives what can be read, and says what cannot", async () => {
    const bytes = await race(300);
    const { offset } = (await openTape(bytes)).file.timeline().last;
    const { lines, err } = await doover(
      "export",
      await save("cut.tape", bytes.subarray(0, offset + 9)),
    );
    expect(lines).toHaveLength(257);
    expect(err).toContain("read up to tick 256");
  });

  test.each([
    "--format csv",
    "--format xml",
    "--step 0",
    "--from 9 --to 2",
    "--format tape --step 2",
    "--json --fields lap",
  ])("%s is wrong usage", async (args) =>
    expect(await doover("export", plain, ...args.split(" "))).toMatchObject({ code: 2, out: "" }),
  );
});

describe("doover ghost", () => {
  test("lists, and extracts one", async () => {
    expect(JSON.parse((await doover("ghost", plain, "--json")).out)).toMatchObject([
      { key: "cars.ana", distance: 100, file: null },
      { key: "cars.bo", distance: 78 },
    ]);
    const out = join(dir, "ana.ghost");
    await doover(
      "ghost",
      redone,
      "Ana",
      "--out",
      out,
      "--take",
      "1",
      "--interval",
      "1s",
      "--label",
      "undone",
    );
    expect(await openGhost(out)).toMatchObject({
      label: "undone",
      distance: 100,
      frames: { length: 6 },
    });
    expect((await doover("ghost", plain, "cars.anna")).err).toContain("cars.ana");
    expect((await doover("ghost", plain, "--out", out)).code).toBe(2);
  });

  test("finds things that are rows once their coordinates are named, and follows them by id", async () => {
    const world = {
      fleets: [
        [7, 0, 0, 0],
        [8, 1, 10, 5],
      ],
      hexes: { a: { q: 1, r: 2 } },
    };
    const step = (tick: number) => {
      if (tick === 3) world.fleets.shift();
      world.fleets.at(-1)![2]++;
    };
    const file = await save("rows.tape", record({ ticks: 6, root: { world }, step }));
    expect((await doover("ghost", file)).err).toContain("name their coordinates");
    const list = async (...names: string[]) =>
      JSON.parse(
        (await doover("ghost", file, "--json", ...names.flatMap((it) => ["--coordinates", it])))
          .out,
      ).map(({ key, distance }: any) => `${key} ${distance}`);
    expect(await list("fleets: id,_,x,y")).toEqual(["fleets.7 0", "fleets.8 6"]);
    expect(await list("fleets.*: [id, owner, X, Y]", "x = q, y = r")).toEqual([
      "fleets.7 0",
      "fleets.8 6",
      "hexes.a 0",
    ]);
    expect((await doover("ghost", file, "--coordinates", "fleets: id,x")).err).toContain(
      "need an x, and a y",
    );
  });

  test("extracts all into one folder, whatever they are called", async () => {
    const things = Object.fromEntries(
      ["../up", "a/b", "A b", "..."].map((key) => [key, { x: 1, y: 1 }]),
    );
    const file = await save("odd.tape", record({ ticks: 1, root: { world: things } }));
    expect((await doover("ghost", file, "--all", "--out", join(dir, "all"))).code).toBe(0);
    expect((await readdir(join(dir, "all"))).sort()).toEqual([
      "A-b-2.ghost",
      "a-b.ghost",
      "ghost.ghost",
      "up.ghost",
    ]);
  });
});
