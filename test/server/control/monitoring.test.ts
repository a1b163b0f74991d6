import { once } from "node:events";
import { readFileSync } from "node:fs";
import * as doover from "doover";
import express from "express";
import * as prometheus from "prom-client";
import ts from "typescript";
import { expect, onTestFinished, test, vi } from "vitest";
import { table } from "./table.js";

/** Runs the manual's example, and gives what scrapes it. */
async function serveExample() {
  const [, source] = /^```ts\n(.*?)^```/ms.exec(readFileSync("docs/monitoring.md", "utf8"));
  const code = ts.transpile(source, {
    module: ts.ModuleKind.CommonJS,
    target: ts.ScriptTarget.ES2022,
  });
  const app = express();
  const modules = { doover, "prom-client": prometheus };
  new Function("require", "exports", "app", code)((name) => modules[name], {}, app);
  const server = app.listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  return async () => {
    const response = await fetch(`http://127.0.0.1:${(server.address() as any).port}/metrics`);
    const lines = (await response.text()).matchAll(/^doover_(\S+) (.+)$/gm);
    return Object.fromEntries([...lines].map(([, name, value]) => [name, Number(value)]));
  };
}

test("the manual's Prometheus example follows matches through a do-over and an outage", async () => {
  const scrape = await serveExample();
  const store = new doover.MemoryTapeStore();
  const create = store.create.bind(store);
  let isDown = false;
  store.create = async (id) => {
    const sink = await create(id);
    return {
      ...sink,
      write: (offset, bytes) =>
        isDown ? Promise.reject(new Error("down")) : sink.write(offset, bytes),
    };
  };
  const [one, two] = [await table({ store }), await table()];
  await one.recording.back(2);
  await one.recording.commit();
  for (const { recording } of [one, two]) await recording.save();
  const own = [one, two].map(({ recording }) => recording.stats());
  expect(await scrape()).toMatchObject({
    'matches{state="recording"}': 1,
    'matches{state="paused"}': 1,
    slowest_capture_seconds: Math.max(own[0].captureMs, own[1].captureMs) / 1000,
    window_bytes: own[0].windowBytes + own[1].windowBytes,
    tape_bytes: own[0].tapeBytes + own[1].tapeBytes,
    behind_seconds: 0,
    do_overs_total: 1,
  });

  isDown = true;
  await one.recording.stop();
  await expect(one.recording.save()).rejects.toMatchObject({ code: "store_failed" });
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 30_000);
  const during = await scrape();
  clock.mockRestore();
  expect(during).toMatchObject({
    'matches{state="ended"}': 1,
    'errors_total{code="store_failed"}': 1,
    do_overs_total: 1,
  });
  expect(during.behind_seconds).toBeGreaterThan(30);
  expect(doover.recordings.stats().behindBytes).toBe(
    (one.recording.parts.control.stateData as any).live.tape.byteLength - own[0].tapeBytes,
  );

  isDown = false;
  await two.recording.stop();
  for (const { recording } of [one, two]) await recording.save();
  expect(await scrape()).toMatchObject({
    'matches{state="ended"}': 0,
    window_bytes: 0,
    tape_bytes: 0,
    behind_seconds: 0,
  });
});
