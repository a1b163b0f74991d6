import { Option, type Command } from "commander";
import { formatTime } from "../../shared/time.js";
import { openTape } from "../tape.js";
import { tickOf, wholeNumber } from "./arguments.js";
import type { Cli } from "./cli.js";
import { examples } from "./text.js";

interface ShowOptions {
  tick?: number;
  at?: string;
  take?: number;
  world?: boolean;
  json?: boolean;
}

export function addShow(program: Command, cli: Cli): void {
  program
    .command("show")
    .description("print the state at one tick, by default the last")
    .argument("<file>", "a tape's path or URL")
    .option("--tick <n>", "an exact tick", wholeNumber)
    .addOption(new Option("--at <where>", "a marker, or a time such as 1:30").conflicts("tick"))
    .option("--world", "include the state that is not synced")
    .option("--take <n>", "read a discarded take", wholeNumber)
    .option("--json", "print only the state, as one line of JSON")
    .addHelpText(
      "after",
      examples(
        "doover show tapes/final.tape --tick 300 --json",
        'doover show tapes/final.tape --at "first blood" --world',
      ),
    )
    .action(async (file: string, { tick, at, take, world, json }: ShowOptions) => {
      const tape = await openTape(file);
      tick ??=
        at === undefined ? tape.file.timeline(take).last.toTick : await tickOf(tape, at, take);
      const value = await (world ? tape.worldAt(tick, { take }) : tape.stateAt(tick, { take }));
      if (!json) cli.print(`Tick ${tick}, at ${formatTime(await tape.file.timeAt(tick, take))}`);
      await cli.json(value, !json);
    });
}
