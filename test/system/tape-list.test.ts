import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { match } from "../server/stores/league.js";
import {
  button,
  expectAccessible,
  keys,
  page,
  text,
  until,
  useViewer,
  visit,
} from "./viewer-page.js";

const matches = Array.from({ length: 230 }, (_, n) => match(n));
useViewer(async (dir) => {
  for (const { id, bytes } of matches) await writeFile(join(dir, `${id}.tape`), bytes);
});

const titles = () => page.locator(".library [data-id] b").allInnerTexts();
const count = async () => (await titles()).length;

test("a long list comes a page at a time, and a search or a link reaches tapes on later pages", async () => {
  await visit(`tape=${matches[3].id}`);
  await until(() => text(".name")).toBe("Match 3");
  expect(await count()).toBe(100);
  await page.getByLabel("Search the tapes").fill("match 12");
  await until(async () => (await titles()).slice(-2)).toEqual(["Match 120", "Match 12"]);
  await page.getByLabel("Search the tapes").fill("ANN");
  await until(count).toBe(77);
  await page.getByLabel("Search the tapes").fill("");
  await button("Older tapes").focus();
  await keys("Enter");
  await until(count).toBe(200);
  await keys("Enter");
  await until(() => text(".name")).toBe("Match 129");
  await expectAccessible();
  await button("Older tapes").click();
  await until(titles).toEqual(matches.map((_, i) => `Match ${229 - i}`));
  expect(await button("Older tapes").count()).toBe(0);
});
