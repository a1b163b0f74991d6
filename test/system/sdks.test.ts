import { createRequire } from "node:module";
import { resolve } from "node:path";
import { connect } from "doover/client";
import ts from "typescript";
import { expect, onTestFinished, test, vi } from "vitest";
import { MESSAGE } from "../../shared/protocol.js";

const SDKS = [
  { version: "0.16", home: "test/system/colyseus/0.16", sdk: "colyseus.js" },
  { version: "0.17", home: "test/system/colyseus/0.17", sdk: "@colyseus/sdk" },
  { version: "0.18", home: "test/system", sdk: "@colyseus/sdk" },
];

test("connect's type takes the room of each SDK, typed or not", () => {
  const files = new Map(
    SDKS.map(({ version, home, sdk }) => [
      resolve(home, "game-client.mts"),
      `import type { Room } from "${sdk}";
      import type { Client, Room as ServerRoom } from "@colyseus/core";
      import { connect } from "doover/client";
      interface Game extends ServerRoom${version === "0.16" ? "" : "<{ client: Client<{ messages: { hit: number } }> }>"} {
        messages: { move(client: Client, x: number): void };
      }
      declare const plain: Room, typed: Room<Game>, joining: Promise<Room>;
      connect(plain);
      connect(typed);
      // @ts-expect-error The join must be awaited.
      connect(joining);`,
    ]),
  );
  const options = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    types: [],
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2023,
    paths: { "doover/client": [resolve("client/index.ts")] },
  };
  const host = ts.createCompilerHost(options);
  const { readFile, fileExists } = host;
  host.readFile = (name) => files.get(name) ?? readFile(name);
  host.fileExists = (name) => files.has(name) || fileExists(name);
  const program = ts.createProgram([...files.keys()], options, host);
  const problems = [...files.keys()]
    .flatMap((name) => program.getSemanticDiagnostics(program.getSourceFile(name)))
    .map((problem) => ts.formatDiagnostic(problem, host).trim());
  expect(problems).toEqual([]);
});

/** Each SDK talks to the server of its own version, in a room that sends every message of the protocol. */
test.each(SDKS.slice(0, 2))(
  "a remote works on the SDK of $version, with no warnings",
  async ({ home, sdk }) => {
    const require = createRequire(resolve(home, "package.json"));
    const { Room, Server } = require("@colyseus/core");
    const { WebSocketTransport } = require("@colyseus/ws-transport");
    const complaints = [vi.spyOn(console, "warn"), vi.spyOn(console, "error")];
    const tell = (client: any, state: string) =>
      client.send(MESSAGE.status, {
        status: { state, markers: [] },
        you: "ann",
        can: [],
        nowMs: 0,
      });
    class Scripted extends Room {
      onCreate() {
        this.onMessage(MESSAGE.hello, (client: any) => tell(client, "paused"));
        this.onMessage(MESSAGE.command, (client: any, { id }: any) => {
          client.send(MESSAGE.markers, { from: 0, to: 0, added: [{ label: "goal" }], tail: 0 });
          for (const type of ["jump", "error", "clip"] as const) client.send(MESSAGE[type], {});
          client.send(MESSAGE.reply, { id, status: { state: "recording", markers: [] } });
        });
      }

      onJoin(client: any) {
        tell(client, "recording");
      }
    }
    const transport = new WebSocketTransport();
    const server = new Server({ transport, greet: false, gracefullyShutdown: false });
    server.define("scripted", Scripted);
    await server.listen(0, "127.0.0.1");
    onTestFinished(() => server.gracefullyShutdown(false));

    const client = new (require(sdk).Client)(`http://127.0.0.1:${transport.server.address().port}`);
    const room = await client.joinOrCreate("scripted");
    const remote = connect(room);
    const heard: string[] = [];
    for (const name of ["jump", "error", "clip", "resumed"] as const)
      remote.on(name, () => heard.push(name));
    await expect.poll(() => remote.frozen, { timeout: 30_000 }).toBe(true);
    expect(await remote.run("resume")).toEqual({
      state: "recording",
      markers: [{ label: "goal" }],
    });
    expect(heard).toEqual(["jump", "error", "clip", "resumed"]);
    await room.leave();
    await expect(remote.run("pause")).rejects.toMatchObject({ code: "disconnected" });
    expect(complaints.flatMap((spy) => spy.mock.calls)).toEqual([]);
  },
);
