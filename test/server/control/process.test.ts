import { spawn } from "node:child_process";
import { once } from "node:events";
import { FileTapeStore } from "doover";
import { expect, onTestFinished, test } from "vitest";
import { tempDir } from "../stores/temp.js";

/** Starts a process that records 20 ticks and then waits. */
async function recordingProcess(prelude: string, env = {}) {
  const dir = tempDir();
  const script = `
    import { FileTapeStore, Recording } from "./server/index.ts";
    ${prelude}
    const world = { n: 0 };
    const recording = new Recording({ world, store: new FileTapeStore(process.argv[1]) });
    await recording.arm();
    while (world.n++ < 20) recording.capture(50);
    process.stdin.resume();
    console.error("ready");`;
  const args = ["--import", "tsx", "--input-type=module", "-e", script, dir];
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  const closed = once(child, "close");
  expect(String(await once(child.stderr, "data"))).toBe("ready\n");
  return async (signal: NodeJS.Signals) => {
    child.kill(signal);
    return { exit: await closed, output, tapes: await new FileTapeStore(dir).list() };
  };
}

test("SIGINT leaves a complete tape, and a wrong log level is named and does no harm", async () => {
  const end = await recordingProcess("", { DOOVER_LOG_LEVEL: "warning" });
  const { exit, output, tapes } = await end("SIGINT");
  expect([exit, tapes]).toMatchObject([[null, "SIGINT"], [{ complete: true, headTick: 20 }]]);
  expect(output).toContain('DOOVER_LOG_LEVEL cannot be \\"warning\\"');
});

test("with signal-exit, SIGTERM leaves a complete tape and then exits, and an empty log level is the default", async () => {
  const prelude = `import { onExit } from "signal-exit"; onExit(() => console.log("cleaned up"));`;
  const end = await recordingProcess(prelude, { DOOVER_LOG_LEVEL: "" });
  const { exit, output, tapes } = await end("SIGTERM");
  expect([exit, tapes]).toMatchObject([[null, "SIGTERM"], [{ complete: true, headTick: 20 }]]);
  expect(output).toMatch(/recordingStarted.*cleaned up/s);
  expect(output).not.toContain("DOOVER_LOG_LEVEL");
});
