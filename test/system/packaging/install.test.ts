import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "vite";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { until } from "../../support/rooms.js";
import { env, install, pack, run, scratch } from "./project.js";

const { devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const PEERS = [
  "@colyseus/core",
  "@colyseus/schema",
  "@colyseus/ws-transport",
  "@colyseus/sdk",
  "typescript",
  "@types/node",
  "@types/express",
];

/** Starts a command that serves, and resolves with the address that it prints. */
async function serving(cwd: string, ...args: string[]) {
  const child = spawn(join(cwd, "node_modules/.bin/doover"), args, {
    cwd,
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(async () => void (child.kill() && (await once(child, "exit"))));
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  await until(() => /http:\/\/127\.0\.0\.1:\d+\S*\s/.test(output), 60_000);
  return /http:\/\/127\.0\.0\.1:\d+\S*/.exec(output)![0];
}

async function expectPage(url: string, element: string) {
  const html = await (await fetch(url)).text();
  expect(html).toContain(element);
  expect((await fetch(new URL(/src="([^"]+\.js)"/.exec(html)![1], url))).status).toBe(200);
}

/** Plays the README's room with a real client, rewinds it, and prints what its tape says. */
const DRIVER = `
import { Server, matchMaker } from "@colyseus/core";
import { Client } from "@colyseus/sdk";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { connect } from "doover/client";
import { openTape } from "doover/tape";
import type {} from "doover";
import type {} from "doover/elements";
import "doover/testing";
import { Race } from "./room.js";

const transport = new WebSocketTransport();
const server = new Server({ transport, greet: false });
server.define("race", Race);
await server.listen(0, "127.0.0.1");
const { port } = transport.server!.address() as { port: number };
const room = await new Client("http://127.0.0.1:" + port).joinOrCreate("race");
const remote = connect(room);
while ((await remote.run("status")).headTick < 10) await new Promise((resolve) => setTimeout(resolve, 50));
await remote.run("seek 4");
const { tapeId } = await remote.run("commit");
await matchMaker.getLocalRoomById(room.roomId).disconnect();
const tape = await openTape("tapes/" + tapeId + ".tape");
console.log("RESULT", JSON.stringify([tape.info.takes.length, tape.info.complete, await tape.stateAt(4)]));
await server.gracefullyShutdown();
`;

/** A repository of the files as they stand, so that the test does not depend on what is committed. */
async function gitUrl() {
  const repository = join(scratch, "repository");
  const files = (
    await run(".", "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
  ).split("\0");
  const deleted = (await run(".", "git", "ls-files", "-z", "--deleted")).split("\0");
  for (const file of files.filter((name) => !deleted.includes(name)))
    cpSync(file, join(repository, file));
  await run(repository, "git", "init", "-q");
  await run(repository, "git", "add", "-A");
  await run(
    repository,
    "git",
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@localhost",
    "commit",
    "-qm",
    "test",
  );
  return `git+file://${repository}`;
}

describe.each([
  ["the packed tarball", pack],
  ["a git URL", gitUrl],
])("installed from %s", (name, specifier) => {
  const project = join(scratch, name.replaceAll(" ", "-"));

  beforeAll(async () => {
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), JSON.stringify({ type: "module" }));
    const peers = PEERS.map((peer) => `${peer}@${devDependencies[peer]}`);
    await install(project, await specifier(), ...peers);
  }, 900_000);

  test("the README's example compiles, runs and leaves a tape", async () => {
    const [, example] = /```ts\n(.*?)```/s.exec(readFileSync("README.md", "utf8"))!;
    writeFileSync(join(project, "room.ts"), example);
    writeFileSync(join(project, "main.ts"), DRIVER);
    const flags = [
      "--strict",
      "--skipLibCheck",
      "--module",
      "nodenext",
      "--target",
      "es2022",
      "--types",
      "node",
    ];
    await run(project, "node_modules/.bin/tsc", ...flags, "main.ts");
    expect(await run(project, process.execPath, "main.js")).toContain(
      'RESULT [2,true,{"distance":4}]',
    );
  });

  test("doover demo serves its page", async () => {
    await expectPage(await serving(project, "demo", "--port", "0"), "<doover-bar");
  });

  test("doover view serves its page", async () => {
    await expectPage(await serving(project, "view", ".", "--port", "0"), "<doover-viewer");
  });

  test("the browser entries bundle with no Node shims, and the bar with its remote is under 15 kB", async () => {
    const bundle = async (source: string) => {
      writeFileSync(join(project, "page.js"), source);
      const input = join(project, "page.js");
      const built: any = await build({
        configFile: false,
        root: project,
        logLevel: "error",
        build: { write: false, rolldownOptions: { input } },
      });
      const modules = built.output.flatMap((chunk: any) => chunk.moduleIds ?? []);
      expect(
        modules.filter((id: string) => /browser-external|^node:|dist\/server\//.test(id)),
      ).toEqual([]);
      const byName = new Map<string, any>(
        built.output.map((chunk: any) => [chunk.fileName, chunk]),
      );
      const loadedAtOnce = new Set([built.output.find((chunk: any) => chunk.isEntry)]);
      for (const chunk of loadedAtOnce)
        for (const file of chunk.imports) loadedAtOnce.add(byName.get(file));
      return [...loadedAtOnce].reduce((sum, chunk) => sum + gzipSync(chunk.code).length, 0);
    };
    expect(
      await bundle(
        'import "doover/elements"; import { connect } from "doover/client"; window.c = connect;',
      ),
    ).toBeLessThan(15_000);
    expect(await bundle('import * as tape from "doover/tape"; window.t = tape;')).toBeGreaterThan(
      5000,
    );
  });
});
