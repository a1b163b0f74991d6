import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer, request, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { choosePort, LOOPBACK, serveStatic } from "../../../server/http/static.js";

let dir: string;
let server: Server;
let port: number;

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "doover-static-"));
  await mkdir(join(dir, "web/assets"), { recursive: true });
  await writeFile(join(dir, "web/page.html"), "page");
  await writeFile(join(dir, "web/assets/app-1.js"), "script");
  await writeFile(join(dir, "outside.js"), "outside");
  server = createServer(serveStatic(join(dir, "web"), "page.html"));
  await new Promise<void>((resolve) => server.listen(0, LOOPBACK, resolve));
  port = (server.address() as AddressInfo).port;
});
afterAll(async () => {
  server.close();
  await rm(dir, { recursive: true });
});

// Not fetch, which would tidy the path before sending it.
const ask = (path: string, method = "GET") =>
  new Promise<unknown[]>((resolve, reject) => {
    request({ host: LOOPBACK, port, path, method, agent: false }, async (response) =>
      resolve([response.statusCode, response.headers["content-type"], await text(response)]),
    )
      .on("error", reject)
      .end();
  });

test("the page and its assets are served with their types", async () => {
  expect(await ask("/?name=a")).toEqual([200, "text/html; charset=utf-8", "page"]);
  expect(await ask("/assets/app-1.js")).toEqual([200, "text/javascript; charset=utf-8", "script"]);
  expect(await ask("/", "HEAD")).toEqual([200, "text/html; charset=utf-8", ""]);
  expect((await ask("/", "POST"))[0]).toBe(405);
});

test.each([
  "/../outside.js",
  "/assets/../../outside.js",
  "/%2e%2e/outside.js",
  "/assets",
  "/no.js",
])("%s is not found", async (path) => expect((await ask(path))[0]).toBe(404));

test("a usual port that is taken gives way, and one that was asked for is an error", async () => {
  expect([0, port]).not.toContain(await choosePort(undefined, port));
  await expect(choosePort(port, 0)).rejects.toMatchObject({ code: "bad_option" });
  await expect(choosePort(70_000, 0)).rejects.toMatchObject({ code: "bad_option" });
});
