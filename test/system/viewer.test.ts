import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { encodeGhost, extractGhost, openTape } from "doover/tape";
import { expect, test } from "vitest";
import {
  button,
  dir,
  drop,
  expectAccessible,
  item,
  keys,
  page,
  panel,
  slider,
  spot,
  tab,
  text,
  tick,
  until,
  useViewer,
  viewer,
  visit,
} from "./viewer-page.js";
import { MARKUP, writeTapes } from "./viewer-tapes.js";

let tapes: Awaited<ReturnType<typeof writeTapes>>;
useViewer(async (folder) => (tapes = await writeTapes(folder)));

test("the keyboard moves through a tape, and the address follows", async () => {
  await visit(`tape=${tapes.race}`);
  const steps: [string, number][] = [
    [".", 1],
    ["ArrowRight", 11],
    ["Shift+ArrowRight", 111],
    [",", 110],
    ["ArrowLeft", 100],
    ["]", 400],
    ["[", 50],
    ["End", 600],
    ["Home", 0],
  ];
  for (const [key, expected] of steps) {
    await keys(key);
    await until(tick).toBe(expected);
  }
  await keys("ArrowUp", "ArrowUp", "ArrowUp", "Space");
  await until(tick).toBeGreaterThan(20);
  expect(await page.getByLabel("Speed").inputValue()).toBe("4");
  await keys("Space");
  await button("Play").waitFor();
  const paused = await tick();
  await until(() => new URL(page.url()).hash).toBe(`#tape=${tapes.race}&tick=${paused}`);
  await page.reload();
  await until(tick).toBe(paused);

  await keys("?");
  expect(await text("dialog")).toContain("Space Play or pause");
  await expectAccessible();
  await keys("End", "Escape", "/");
  await page.keyboard.type("ANA fuel.");
  await until(panel).toContain("Nothing matches.");
  await keys("Backspace", "Tab", "ArrowDown", "Enter");
  await until(() => text(".plot")).toBe("cars.ana.fuel: 0 to 600");
  expect(await tick()).toBe(paused);
  expect(await text(".reading")).toBe(String(600 - paused));

  await page.goto(`${viewer.url}#tape=${tapes.race}&marker=Pit+Stop`);
  await until(tick).toBe(400);
});

test("the mouse scrubs, steps, plots and follows the feed, and every tab passes axe", async () => {
  await visit(`tape=${tapes.arena}`);
  await page.getByRole("navigation").locator(`[data-id="${tapes.race}"]`).click();
  await until(() => text(".name")).toBe("Race");
  const rail = (await page.locator(".rail").boundingBox())!;
  const xOf = (tick: number) => rail.x + (rail.width * tick) / 600;
  await page.mouse.move(xOf(0), rail.y + 3);
  await page.mouse.down();
  await page.mouse.move(xOf(300), rail.y + 3, { steps: 10 });
  await page.mouse.up();
  await until(tick).toBe(300);
  await button("Step forward").click();
  await until(() => item(/^cars/).getAttribute("class")).toContain("within");
  await item(/^ana/).click();
  await until(() => item(/^y /).innerText()).toMatch(/201\s+was 200/);
  expect(await item(/^x /).getAttribute("class")).not.toContain("change");
  await item(/^y /).click();
  await until(() => text(".plot")).toBe("cars.ana.y: 0 to 500");
  await expectAccessible();

  const markers = (await page.locator(".markers").boundingBox())!;
  await page.mouse.click(xOf(400) + 5, markers.y + 8);
  await until(tick).toBe(400);
  await tab("Tick");
  await until(panel).toMatch(/Delta 100 ms .*lap {number: 8}.* cars.ana.y 299 → 300/);
  await expectAccessible();
  await tab("Events");
  await button(/lap {number: 3}/).click();
  await until(tick).toBe(150);
  expect(await panel()).not.toContain("crash");
  for (const name of ["Events", "Ghosts", "Tape"]) {
    await tab(name);
    await expectAccessible();
  }

  await button("Loop").click();
  await button("Go to the end").click();
  await button("Step back").click();
  await until(tick).toBe(599);
  // The button that was clicked last must not take the space bar.
  await keys("Space");
  await until(tick).toBeLessThan(100);
});

test("a renderer of the page's own is panned, zoomed and made to follow", async () => {
  await visit(`tape=${tapes.race}&tick=300`);
  await page.evaluate(`document.querySelector("doover-viewer").renderer = {
    bounds: { x: -100, y: -100, width: 600, height: 700 },
    draw(pen, { state, tick }) {
      if (tick === 600) throw new Error("no such sprite");
      pen.fillStyle = "#f00";
      pen.fillRect(state.cars.ana.x - 10, state.cars.ana.y - 10, 20, 20);
    },
  }`);
  await button("Trails").click();
  const ana = async () => (await spot([255, 0, 0]))!;
  const box = (await page.locator("canvas").boundingBox())!;
  const first = await ana();
  await page.mouse.move(box.x + 50, box.y + 50);
  await page.mouse.down();
  await page.mouse.move(box.x + 130, box.y + 80, { steps: 4 });
  await page.mouse.up();
  const panned = await ana();
  expect([panned.x - first.x, panned.y - first.y].map(Math.round)).toEqual([80, 30]);

  await page.mouse.move(box.x + panned.x, box.y + panned.y);
  await page.mouse.wheel(0, -300);
  await until(async () => (await ana()).count).toBeGreaterThan(first.count * 2);
  expect(Math.abs((await ana()).x - panned.x)).toBeLessThan(2);

  await page.mouse.click(box.x + panned.x, box.y + panned.y);
  await until(() => page.getByLabel("Follow").inputValue()).toBe("cars.ana");
  await item(/^fuel 300/).waitFor();
  await slider().fill("500");
  await until(tick).toBe(500);
  const followed = await ana();
  expect(Math.hypot(followed.x - box.width / 2, followed.y - box.height / 2)).toBeLessThan(2);
  await button("Fit").click();
  await slider().fill("300");
  await until(ana).toEqual(first);

  // A pinch: one finger rests on the car, and the other goes twice as far from it.
  const touch = await page.context().newCDPSession(page);
  const fingers = (type: "touchStart" | "touchMove" | "touchEnd", ...apart: number[]) =>
    touch.send("Input.dispatchTouchEvent", {
      type,
      touchPoints: apart.map((dx, id) => ({ x: box.x + first.x + dx, y: box.y + first.y, id })),
    });
  await fingers("touchStart", 0, 60);
  await fingers("touchMove", 0, 120);
  await fingers("touchEnd");
  await until(async () => Math.round(Math.sqrt((await ana()).count / first.count))).toBe(2);
  expect(Math.abs((await ana()).x - first.x)).toBeLessThan(2);

  await keys("End");
  await until(() => text(".notices")).toMatch(/renderer failed.*no such sprite/);
  await until(() => text(".legend")).toBe("● cars 2");
});

test("the demo's tapes are drawn by the demo, and can show what no client is sent", async () => {
  await visit(`tape=${tapes.arena}&tick=150`);
  const floor = [0x10, 0x15, 0x2a];
  expect((await spot(floor))!.count).toBeGreaterThan(50_000);
  await button("Game view").click();
  await until(async () => (await spot(floor))?.count ?? 0).toBeLessThan(100);
  expect(await item(/^pilots/).count()).toBe(0);
  await button("Unsynced").click();
  await page.getByLabel("Search the state").fill("pilots thinkAt");
  await until(() => item(/thinkAt/).count()).toBe(4);
});

test("a discarded take can be watched, linked to, and laid over the kept one", async () => {
  await visit(`tape=${tapes.race}`);
  await button(/^Take 1, discarded/).click();
  await until(tick).toBe(100);
  expect(await text(".badge")).toBe("DISCARDED TAKE 1");
  await tab("Events");
  await button(/crash/).click();
  await until(() => page.url()).toContain("&take=1&tick=180");
  await page.reload();
  await item(/^ana.*x: 360, y: 0/).waitFor();
  await page.getByRole("combobox", { name: "Take" }).selectOption("2");
  await item(/^ana.*x: 200, y: 80/).waitFor();

  const picture = async () => {
    await spot([0, 0, 0]);
    return page.locator("canvas").evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL());
  };
  await button("Trails").click();
  await tab("Ghosts");
  await button("Lay take 1 over").click();
  await until(panel).toContain("Ana, take 1 0:10.0 to 0:20.0");
  expect(await panel()).not.toContain("Bo,");
  await expectAccessible();
  const haunted = await picture();
  await button("Remove Ana, take 1").click();
  await until(picture).not.toBe(haunted);
});

test("dropped files: a tape opens, a ghost lies over it, and anything else is refused", async () => {
  await visit(`tape=${tapes.arena}`);
  const bytes = await readFile(join(dir, `${tapes.race}.tape`));
  await drop("notes.txt", new TextEncoder().encode("These are not the bytes of a tape."));
  await until(() => text(".notices")).toContain("Cannot open notes.txt.");
  expect(await text(".name")).toBe("Arena");
  await drop("race.tape", bytes);
  await until(() => text(".name")).toBe("Race");
  await until(() => new URL(page.url()).hash).toBe("");
  expect(await text(".notices")).toBe("");

  const ghost = await extractGhost(await openTape(bytes), "Ana");
  const buffer = Buffer.from(await encodeGhost(ghost));
  await tab("Ghosts");
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    button("Add a ghost file").click(),
  ]);
  await chooser.setFiles({ name: "lap", mimeType: "application/octet-stream", buffer });
  await page.getByLabel("Opacity of Ana").fill("1");
  await button("Trails").click();
  await slider().fill("300");
  await until(tick).toBe(300);
  const tint = [0x7d, 0xd3, 0xfc];
  const later = (await spot(tint))!;
  await button("Start here").click();
  await until(panel).toContain("0:30.0 to 1:30.0");
  const start = (await spot(tint))!;
  expect(start.x).toBeLessThan(later.x - 50);
  expect(start.y).toBeLessThan(later.y - 50);
  await drop("torn.ghost", buffer.subarray(0, 30));
  await until(() => text(".notices")).toContain("Cannot add torn.ghost.");
});

test("a damaged tape shows what can be read, and says what cannot", async () => {
  const { lastWholeTick } = tapes;
  await visit("tape=cut&tick=600");
  expect(await text(".notices")).toContain(
    `incomplete. It can be read up to tick ${lastWholeTick}`,
  );
  await until(tick).toBe(lastWholeTick);
  await expectAccessible();

  await page.goto(`${viewer.url}#tape=flipped&tick=${lastWholeTick + 1}`);
  await until(() => text(".notices")).toMatch(/byte \d+.*Showing tick 0 instead/);
  await slider().fill("50");
  await item(/^ana.*x: 100/).waitFor();
  await until(() => text(".notices")).toBe("");
  await slider().fill(String(lastWholeTick + 1));
  await until(() => text(".notices")).toContain(
    `Nothing can be shown at tick ${lastWholeTick + 1}`,
  );
  expect(await tick()).toBe(50);

  await page.goto(`${viewer.url}#tape=muted&tick=600`);
  await until(() => text(".notices")).toMatch(/The events of ticks \d+ to 600 cannot be read/);
  await item(/^ana.*y: 500/).waitFor();
  await tab("Events");
  await button(/pit stop/).waitFor();

  await page.goto(`${viewer.url}#tape=fliped`);
  await until(() => text(".notices")).toContain('There is no tape "fliped". Try flipped');
  await page.goto(`${viewer.url}#tape=${tapes.race}&marker=pit+stp`);
  await until(() => text(".notices")).toContain("Markers: pit stop");
});

test("whatever a tape holds is only text, on a phone too", async () => {
  await visit("tape=odd&tick=5", { width: 360, height: 740 });
  expect(await text(".name")).toBe(MARKUP);
  expect(await text(".notices")).toBe("Ticks 20 to 29 are lost.");
  await button("Tapes").click();
  await item(/^self/).click();
  await until(() => item(/^big 100000000000000000000/).count()).toBe(2);
  await item(/^cells/).click();
  await item(/^150 more/).click();
  await item(/^50 more/).waitFor();
  await tab("Tick");
  await until(panel).toMatch(/Step 3.5 ms .*physics 2.25 ms .* message {type: "boost"}/);
  for (const name of ["State", "Tick", "Events", "Tape"]) {
    await tab(name);
    await until(panel).toContain("<img src=x");
    expect(await page.locator("img").count()).toBe(0);
  }
  await keys("Space");
  await until(tick).toBe(40);
  expect(await page.evaluate("window.ran")).toBeUndefined();
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  await expectAccessible();
});

test("as an element among others, it opens what it is given and keeps to itself", async () => {
  await visit(`tape=${tapes.arena}`);
  await page.evaluate(`document.querySelector("doover-viewer").remove();
    const viewer = document.createElement("doover-viewer");
    viewer.setAttribute("src", "/tapes/${tapes.race}.tape");
    document.querySelector("main").append(viewer);`);
  await until(() => text(".name")).toBe("Race");
  const address = page.url();
  await keys("End");
  await page.locator("canvas").click({ position: { x: 5, y: 5 } });
  await keys(".");
  await until(tick).toBe(1);
  const opened = await page.evaluate(`(async () => {
    const viewer = document.querySelector("doover-viewer");
    const player = await viewer.open("/tapes/${tapes.race}.tape", { at: "pit stop" });
    const refusal = await viewer.open(new Uint8Array(99)).catch((error) => error.code);
    player.play();
    viewer.remove();
    await new Promise(requestAnimationFrame);
    return [player.tick, refusal, player.status];
  })()`);
  expect(opened).toEqual([400, "not_a_tape", "paused"]);
  expect(page.url()).toBe(address);
});
