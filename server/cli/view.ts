import { Option, type Command } from "commander";
import { messageOf } from "../../shared/errors.js";
import { portNumber } from "./arguments.js";
import type { Cli } from "./cli.js";
import { examples } from "./text.js";

export function addView(program: Command, cli: Cli): void {
  const portHelp = "the port, or 0 for any free one (default: 2568 if it is free)";
  program
    .command("view")
    .description("serve the viewer for a tape or a folder of tapes, on 127.0.0.1")
    .argument("[path]", 'a tape or a folder (default: "tapes")')
    .addOption(new Option("--port <n>", portHelp).argParser(portNumber))
    .addHelpText("after", examples("doover view tapes", "doover view tapes/final.tape --port 3000"))
    .action(async (path: string | undefined, { port }: { port?: number }) => {
      const { startViewer } = await import("./view-server.js");
      const onError = (error: unknown): void => cli.warn(`doover: ${messageOf(error)}`);
      const viewer = await startViewer({ path, port, onError });
      const stopped = cli.io.interrupted();
      cli.print(`The viewer is at ${viewer.url}`, "Ctrl+C stops it.");
      await stopped;
      await viewer.close();
    });
}
