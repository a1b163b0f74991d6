import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

/** Mutated files are small, and so must be what reading them takes. A bomb may reach the stated limits. */
const CAPS = {
  mutations: { heapMiB: 256, processMiB: 768, seconds: 60 },
  bombs: { heapMiB: 1536, processMiB: 3072, seconds: 600 },
};

/** Runs cases in a process that is stopped if one takes too much memory or time. */
export async function fuzz(firstSeed: number, count: number, bombs = false) {
  const caps = bombs ? CAPS.bombs : CAPS.mutations;
  const cases = fileURLToPath(new URL("cases.ts", import.meta.url));
  const options = [`--max-old-space-size=${caps.heapMiB}`, "--import", "tsx"];
  const child = spawn(
    process.execPath,
    [...options, cases, ...[firstSeed, count, +bombs].map(String)],
    {
      env: { ...process.env, DOOVER_LOG_LEVEL: "silent" },
      stdio: ["ignore", "pipe", "inherit"],
    },
  );
  const closed = once(child, "close");
  const watchdog = setTimeout(() => child.kill("SIGKILL"), caps.seconds * 1000);
  const faults: string[] = [];
  let last: any = { name: "making sound files" };
  for await (const line of createInterface(child.stdout)) {
    const message = JSON.parse(line);
    watchdog.refresh();
    if (message.fault) faults.push(message.fault);
    else last = message;
  }
  const [code, signal] = await closed;
  clearTimeout(watchdog);
  if (code !== 0)
    faults.push(`${last.name}: ended by ${signal ?? code}, past a cap or by a crash.`);
  if (last.peakMiB > caps.processMiB) faults.push(`The process took ${last.peakMiB} MiB.`);
  return { ...last, faults };
}
