import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startViewer } from "../../../server/cli/view-server.js";
import { record } from "../../shared/playback/tapes.js";
import { doover } from "./doover.js";

let dir: string;

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "doover-view-"));
  await mkdir(join(dir, "view"));
  await writeFile(join(dir, "view/index.html"), "the page");
  const tape = await record({ ticks: 3, root: { world: { secret: 7 } } });
  for (const name of ["a.tape", "b.tape", "final #2.bak"]) await writeFile(join(dir, name), tape);
});
afterAll(() => rm(dir, { recursive: true }));

async function serve(path: string) {
  const viewer = await startViewer({ path, port: 0, webDir: dir });
  onTestFinished(() => viewer.close());
  return viewer.url;
}

const ids = async (url: string) =>
  (await (await fetch(`${url}tapes/`)).json()).map((tape: any) => tape.id).sort();

test("a folder is listed, and its tapes are served whole and by range", async () => {
  const url = await serve(dir);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  const page = await fetch(url);
  expect(await page.text()).toBe("the page");
  expect(page.headers.get("content-security-policy")).toContain("default-src 'self'");
  expect(await ids(url)).toEqual(["a", "b"]);
  const part = await fetch(`${url}tapes/a.tape`, { headers: { range: "bytes=4-" } });
  expect(part.status).toBe(206);
  const file = await readFile(join(dir, "a.tape"));
  expect(Buffer.from(await part.arrayBuffer())).toEqual(file.subarray(4));
});

test("one file, of any name, is served without its neighbours", async () => {
  const url = await serve(join(dir, "final #2.bak"));
  expect(await ids(url)).toEqual(["final #2.bak"]);
  expect((await fetch(`${url}tapes/final%20%232.bak.tape`)).status).toBe(200);
  expect((await fetch(`${url}tapes/a.tape`)).status).toBe(404);
});

test("it answers only to its own host name", async () => {
  const url = await serve(dir);
  const { port } = new URL(url);
  const statusAs = (host: string, path: string) =>
    new Promise((resolve, reject) => {
      const request = get(url + path, { headers: { host } }, (it) =>
        resolve(it.resume().statusCode),
      );
      request.on("error", reject);
    });
  for (const path of ["", "tapes/", "tapes/a.tape"]) {
    for (const host of [`127.0.0.1:${port}`, `LocalHost:${port}`]) {
      expect(await statusAs(host, path)).toBe(200);
    }
    for (const host of [`game.test:${port}`, `localhost.game.test:${port}`, "127.0.0.1"]) {
      expect(await statusAs(host, path)).toBe(403);
    }
  }
});

test("the command refuses what it cannot show, and says why", async () => {
  expect(await doover(["view", join(dir, "none")])).toMatchObject({
    code: 1,
    err: expect.stringContaining("There is nothing at"),
  });
  expect(await doover(["view", join(dir, "view/index.html")])).toMatchObject({
    code: 1,
    err: expect.stringMatching(/not a .*tape/i),
  });
  expect((await doover(["view", dir, "--port", "http"])).code).toBe(2);
  expect((await doover(["view", "--help"])).out).toContain("doover view tapes");
});
