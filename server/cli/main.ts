#!/usr/bin/env node
import { runCli } from "./program.js";

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") process.exit(0);
  process.stderr.write(`doover: Cannot write the output: ${error.message}\n`);
  process.exit(1);
});
process.stderr.on("error", () => undefined);

const SIGNALS = ["SIGINT", "SIGTERM"] as const;
/** A terminal and npm each pass on the same Ctrl+C, so only a later one ends the process at once. */
const ECHO_MS = 1000;

function interrupted(): Promise<void> {
  return new Promise((resolve) => {
    const stopListening = (): void => SIGNALS.forEach((name) => process.off(name, listener));
    const listener = (): void => {
      setTimeout(stopListening, ECHO_MS).unref();
      resolve();
    };
    for (const name of SIGNALS) process.on(name, listener);
  });
}

const { stdout, stderr, env } = process;
let mustExit = false;
const exitWhenDone = (): void => void (mustExit = true);
const io = { stdout, stderr, env, interrupted, exitWhenDone };
void runCli(process.argv.slice(2), io).then((code) => {
  process.exitCode = code;
  if (mustExit) stderr.write("", () => stdout.write("", () => process.exit()));
});
