import { Option, type Command } from "commander";
import { DoOverError } from "../../shared/errors.js";
import { portNumber } from "./arguments.js";
import type { Cli } from "./cli.js";
import { withPeers } from "./peers.js";
import { examples } from "./text.js";

const PEERS = ["@colyseus/core", "@colyseus/schema", "@colyseus/ws-transport"];

function portFrom(text: string | undefined): number | undefined {
  try {
    return text?.trim() ? portNumber(text) : undefined;
  } catch {
    throw new DoOverError("bad_argument", `PORT is "${text}". Give a port from 0 to 65535.`);
  }
}

function loadDemo(): Promise<typeof import("../demo/index.js")> {
  return import("../demo/index.js").catch((cause: unknown) => {
    // An older Colyseus lacks exports that the demo imports.
    if (!(cause instanceof SyntaxError)) throw cause;
    const message =
      "The demo needs Colyseus 0.18. In a checkout of DoOver, run: npm ci && npm start";
    throw new DoOverError("unsupported", message, { cause });
  });
}

export function addDemo(program: Command, cli: Cli): void {
  const portHelp = "the port, or 0 for any free one (default: $PORT, or 2567 if it is free)";
  program
    .command("demo")
    .description("serve a small arena game with a rewind bar, on 127.0.0.1")
    .addOption(new Option("--port <n>", portHelp).argParser(portNumber))
    .option("--tapes <dir>", "where its tapes go", "tapes")
    .addHelpText("after", examples("doover demo --port 3000"))
    .action(async (options: { port?: number; tapes: string }) => {
      const port = options.port ?? portFrom(cli.io.env.PORT);
      const { startDemo } = await withPeers("demo", PEERS, loadDemo);
      const demo = await startDemo({ port, tapesDir: options.tapes });
      const stopped = cli.io.interrupted();
      cli.print(`The demo is at ${demo.url}`, "A second tab is a second player. Ctrl+C stops it.");
      await stopped;
      await demo.close();
    });
}
