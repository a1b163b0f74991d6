import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "vite";
import { expect, onTestFinished, test } from "vitest";
import { entryAliases } from "../../vite.config.js";

test("a game with a bar loads under 15 kB, and the viewer comes later with no Node shims", async () => {
  const root = await mkdtemp(join(tmpdir(), "doover-bundle-"));
  onTestFinished(() => rm(root, { recursive: true }));
  const input = join(root, "game.js");
  const game = `import "doover/elements"; import { connect } from "doover/client"; connect(room);`;
  await writeFile(input, game);
  const { output }: any = await build({
    root,
    configFile: false,
    logLevel: "silent",
    resolve: { alias: entryAliases("shared/index.ts") },
    build: { write: false, rolldownOptions: { input } },
  });
  const chunks: any[] = output.filter((file: any) => file.type === "chunk");
  const first = new Set(chunks.filter((chunk) => chunk.isEntry));
  for (const { imports } of first) {
    for (const name of imports) first.add(chunks.find((chunk) => chunk.fileName === name));
  }
  const code = [...first].map((chunk) => chunk.code);
  expect(code.join()).toContain("doover-viewer");
  expect(code.reduce((sum, text) => sum + gzipSync(text).length, 0)).toBeLessThan(15_000);
  const ofConsole = (chunk: any) => chunk.moduleIds.some((id) => id.includes("/elements/console/"));
  expect([chunks.some(ofConsole), [...first].some(ofConsole)]).toEqual([true, false]);
  const modules = chunks.flatMap((chunk) => chunk.moduleIds);
  expect(modules.some((id) => id.endsWith("playback/player.ts"))).toBe(true);
  expect(modules.filter((id) => /browser-external|^node:|\/server\//.test(id))).toEqual([]);
});
