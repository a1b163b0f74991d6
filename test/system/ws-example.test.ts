import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MemoryTapeStore } from "doover";
import { build } from "vite";
import { expect, onTestFinished, test } from "vitest";
import { serveBall } from "../../examples/ws/server.js";
import { serveStatic } from "../../server/http/static.js";
import { entryAliases } from "../../vite.config.js";
import { until } from "../support/rooms.js";
import { launchBrowser } from "./browser.js";

test("<doover-bar> drives a Recording on a bare ws server", async () => {
  const outDir = mkdtempSync(join(tmpdir(), "doover-ws-"));
  const alias = entryAliases("shared/index.ts");
  await build({
    configFile: false,
    root: "examples/ws",
    logLevel: "error",
    resolve: { alias },
    build: { outDir, emptyOutDir: true },
  });
  const files = serveStatic(outDir, "index.html");
  const server = createServer((request, response) =>
    files(request, response, () => response.writeHead(404).end()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { recording, stop } = serveBall(server, new MemoryTapeStore());
  const browser = await launchBrowser();
  onTestFinished(async () => {
    await browser.close();
    stop();
    server.close();
    rmSync(outDir, { recursive: true });
  });

  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${(server.address() as any).port}/`);
  await until(() => recording.status().headTick > 5);
  await page.getByRole("button", { name: "Pause" }).click();
  await page.getByRole("slider").press("Home");
  await page.locator('#ball[style*="margin-left: 0px"]').waitFor();
  expect(recording.status()).toMatchObject({ state: "scrubbing", tick: 0 });
});
