import { Writable } from "node:stream";
import { runCli } from "../../../server/cli/program.js";

function capture(isTTY: boolean) {
  const chunks = [];
  const stream = new Writable({ write: (chunk, _, done) => (chunks.push(chunk), done()) });
  return Object.assign(stream, { isTTY, text: () => Buffer.concat(chunks).toString() });
}

/** Runs the command in this process. */
export async function doover(args: string[], { isTTY = false, env = {} } = {}) {
  const [stdout, stderr] = [capture(isTTY), capture(isTTY)];
  const code = await runCli(args, { stdout, stderr, env, interrupted: async () => undefined });
  return { code, out: stdout.text(), err: stderr.text() };
}
