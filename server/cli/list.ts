import { existsSync, statSync } from "node:fs";
import type { Command } from "commander";
import { DoOverError } from "../../shared/errors.js";
import { formatTime } from "../../shared/time.js";
import { FileTapeStore } from "../stores/file.js";
import type { Cli } from "./cli.js";
import { examples, formatBytes, formatDate, table } from "./text.js";

export function addList(program: Command, cli: Cli): void {
  program
    .command("list")
    .description("list the tapes in a folder, newest first")
    .argument("[dir]", 'the folder (default: "tapes")')
    .option("--json", "print JSON")
    .addHelpText("after", examples("doover list tapes"))
    .action(async (given: string | undefined, { json }: { json?: boolean }) => {
      const dir = given ?? "tapes";
      if (existsSync(dir) ? !statSync(dir).isDirectory() : given !== undefined) {
        const advice = "Give the folder that holds the tapes, or use doover info for one tape.";
        throw new DoOverError("no_tape", `There is no folder "${dir}". ${advice}`);
      }
      const tapes = await new FileTapeStore(dir).list();
      if (json) return cli.json(tapes);
      if (tapes.length === 0) return cli.print(`No tapes in "${dir}".`);
      const rows = tapes.map((tape) => [
        tape.id,
        formatDate(tape.createdAt),
        formatTime(tape.durationMs),
        tape.headTick,
        formatBytes(tape.bytes),
        tape.complete ? "complete" : "incomplete",
        tape.name ?? "",
      ]);
      const heading = ["ID", "RECORDED", "LENGTH", "TICKS", "SIZE", "STATUS", "NAME"];
      for (const line of table([heading, ...rows])) cli.print(line);
    });
}
