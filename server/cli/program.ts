import "../platform.js";
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { DoOverError } from "../../shared/errors.js";
import { addAdmin } from "./admin.js";
import { addCheck } from "./check.js";
import { Cli, EXIT, type Io } from "./cli.js";
import { addDemo } from "./demo.js";
import { addDiff } from "./diff.js";
import { addExport } from "./export.js";
import { addGhost } from "./ghost.js";
import { addInfo } from "./info.js";
import { addList } from "./list.js";
import { OtherInstall } from "./other-install.js";
import { addRecover } from "./recover.js";
import { addReplay } from "./replay.js";
import { addShow } from "./show.js";
import { cleanLines } from "./text.js";
import { addVerify } from "./verify.js";
import { addView } from "./view.js";

/** In the order of the help. A command that needs Colyseus imports it only when it runs. */
const COMMANDS: ((program: Command, cli: Cli) => void)[] = [
  addDemo,
  addList,
  addInfo,
  addShow,
  addDiff,
  addVerify,
  addRecover,
  addExport,
  addView,
  addGhost,
  addReplay,
  addCheck,
  addAdmin,
];

const FOOTER = `
Example:
  doover info tapes/final.tape

Exit codes: 0 fine, 1 failed, 2 wrong usage, 3 recovered with losses.`;

function createProgram(cli: Cli): Command {
  const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };
  const program = new Command("doover")
    .description("Read, check and repair the tapes of DoOver matches.")
    .version(version, "--version")
    .addHelpText("after", FOOTER)
    .showHelpAfterError("Add --help to see how it is used.")
    .exitOverride()
    .configureOutput({
      writeOut: (text) => cli.io.stdout.write(text),
      writeErr: (text) => cli.io.stderr.write(cleanLines(text)),
    });
  for (const add of COMMANDS) add(program, cli);
  return program;
}

/** Runs `doover` with the arguments after its name, and resolves with the exit code. */
export async function runCli(args: readonly string[], io: Io): Promise<number> {
  const cli = new Cli(io);
  try {
    // As a short option, it would take for its own any room id that begins with "-V".
    const spelledOut = args.map((arg) => (arg === "-V" ? "--version" : arg));
    await createProgram(cli).parseAsync(spelledOut, { from: "user" });
    return cli.exitCode;
  } catch (error) {
    if (error instanceof OtherInstall) return error.run(args, io);
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.fine : EXIT.usage;
    if (error instanceof DoOverError) {
      cli.warn(`doover: ${error.message}`);
      return error.code === "bad_argument" ? EXIT.usage : EXIT.failed;
    }
    // Anything else is a fault, in DoOver or in a game's code, and its stack is worth having.
    cli.warn(`doover: ${error instanceof Error ? error.stack : String(error)}`);
    return EXIT.failed;
  }
}
