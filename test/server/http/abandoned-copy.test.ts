import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tapeRoutes } from "doover";
import { openTape } from "doover/tape";
import { expect, onTestFinished, test } from "vitest";
import { cardGame } from "../../shared/playback/cards.js";
import { until } from "../../support/rooms.js";

test("a download that is abandoned stops its copy, and the next gets a whole one", async () => {
  const bytes = await cardGame(3000);
  const { entries } = (await openTape(bytes)).file.contents;
  const segments = entries.filter(({ kind }) => kind === "segment");
  const leaving = new AbortController();
  let isClosed = false;
  let segmentsRead = 0;
  const read = async (offset: number, length: number) => {
    const isSegment = offset > entries[1].offset && offset < segments.at(-1)!.offset;
    if (isSegment && ++segmentsRead === 1) {
      leaving.abort();
      await until(() => isClosed);
    }
    return bytes.subarray(offset, offset + length);
  };
  const store: any = { open: async () => ({ size: bytes.length, read }) };
  const routes = tapeRoutes({ store, authorize: () => true });
  const handled: Promise<void>[] = [];
  const server = createServer((request, response) => {
    response.on("close", () => (isClosed = true));
    handled.push(routes(request, response));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/cards.tape`;

  await expect(fetch(url, { signal: leaving.signal })).rejects.toThrow("abort");
  await handled[0];
  const readWhenAbandoned = segmentsRead;
  const copy = await openTape(await (await fetch(url)).arrayBuffer());
  expect(await copy.stateAt(3000)).toMatchObject({ turn: 3000 });
  expect(readWhenAbandoned).toBeLessThan((segmentsRead - readWhenAbandoned) / 3);
});
