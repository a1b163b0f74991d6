import type { Target } from "./report.js";

export interface Context {
  /** An empty folder, removed after the run. */
  dir: string;
  /** Where the real worlds are, if they were given. */
  data: string | undefined;
}

const [name, dir, data] = process.argv.slice(2);
const { run } = await import(`./sections/${name}.js`);
const targets: Target[] = await run({ dir, data });
for (const target of targets) await new Promise((sent) => process.send?.(target, sent) ?? sent(0));
// Colyseus keeps timers of its own.
process.stdout.write("", () => process.exit(0));
