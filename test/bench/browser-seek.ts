import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FileTapeStore } from "doover";
import type { Browser } from "playwright-core";
import { startViewer } from "../../server/cli/view-server.js";
import { HeadlessRoom } from "../../server/replay/headless/room.js";
import { Arena } from "../../server/demo/arena.js";
import { arenaMatch } from "../../server/demo/phases.js";
import { launchBrowser } from "../system/browser.js";
import { buildPages } from "../system/pages.js";

const TICKS_PER_MINUTE = 60 * 30;
const SEEKS = 40;

export interface BrowserSeek {
  /** From the request until the tick has been fetched, decoded and drawn. */
  medianMs: number;
  worstMs: number;
  /** The page's main thread, on average for each seek. Other work on the machine adds little to it. */
  cpuMs: number;
  /** From opening the page to the first picture. */
  openMs: number;
  seeks: number;
  tapeBytes: number;
}

/** The demo ends its tape with each game. Here the games do not know of the tape, and share one. */
class EndlessArena extends Arena {
  override createMatch() {
    return arenaMatch(this);
  }

  override step(dt: number) {
    this.match.advance(dt * 1000);
    super.step(dt);
  }
}

async function recordDemo(dir: string, ticks: number) {
  const store = new FileTapeStore(dir);
  const match = await HeadlessRoom.create(EndlessArena, {
    doover: { store, seed: 1 },
  });
  match.room.autoDispose = false;
  for (let tick = 0; tick < ticks; tick += 30) {
    await match.run(30);
    // Compression and the disk need turns of the event loop.
    await new Promise(setImmediate);
  }
  await match.doover.stop();
  await match.doover.save();
  await match.dispose();
  const [tape] = await store.list();
  if (!(tape?.headTick >= ticks - 1)) throw new Error(`The tape has ${tape?.headTick} ticks.`);
  return tape;
}

/** Text, because the tools that run this file rewrite functions in ways that a page cannot run. */
const seekInPage = (tick: number) => `(async () => {
  const slider = document.querySelector("doover-viewer").shadowRoot.querySelector(".slider");
  const began = performance.now();
  // The slider's text is written in the same frame as the picture is drawn.
  const drawn = new Promise((resolve) => {
    new MutationObserver((_, observer) => {
      if (!slider.ariaValueText.endsWith("tick ${tick}")) return;
      observer.disconnect();
      resolve(performance.now() - began);
    }).observe(slider, { attributeFilter: ["aria-valuetext"] });
    setTimeout(() => resolve(NaN), 30000);
  });
  slider.value = ${tick};
  slider.dispatchEvent(new Event("input"));
  return drawn;
})()`;

/**
 * Records a demo tape of four bots, opens it by URL in `doover view`, and seeks at once to places that
 * the player has not read. Without Chromium it gives undefined, and tells `onSkip` why.
 */
export async function browserSeek({
  minutes = 60,
  onSkip = (reason: string) => console.warn(reason),
} = {}): Promise<BrowserSeek | undefined> {
  let browser: Browser;
  try {
    browser = await launchBrowser();
  } catch (error) {
    onSkip((error as Error).message);
    return undefined;
  }
  const dir = await mkdtemp(join(tmpdir(), "doover-seek-"));
  let viewer;
  try {
    const tape = await recordDemo(join(dir, "tapes"), minutes * TICKS_PER_MINUTE);
    viewer = await startViewer({
      path: join(dir, "tapes"),
      port: 0,
      webDir: await buildPages(dir),
    });
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    const began = performance.now();
    await page.goto(viewer.url);
    await page.locator(".slider[aria-valuetext]").waitFor();
    const openMs = performance.now() - began;
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
    const times: number[] = [];
    for (let seek = 1; seek <= SEEKS; seek++) {
      // The golden ratio spreads seeks evenly, never close to an earlier one.
      const tick = Math.floor(((seek * 0.6180339887) % 1) * tape.headTick);
      times.push(await page.evaluate<number>(seekInPage(tick)));
      if (Number.isNaN(times.at(-1))) throw new Error(`The viewer never showed tick ${tick}.`);
    }
    const { metrics } = await devtools.send("Performance.getMetrics");
    const cpuMs = (metrics.find(({ name }) => name === "TaskDuration")!.value * 1000) / SEEKS;
    times.sort((a, b) => a - b);
    const medianMs = (times[SEEKS / 2 - 1] + times[SEEKS / 2]) / 2;
    return {
      medianMs,
      worstMs: times[SEEKS - 1],
      cpuMs,
      openMs,
      seeks: SEEKS,
      tapeBytes: tape.bytes,
    };
  } finally {
    await browser.close();
    await viewer?.close();
    await rm(dir, { recursive: true });
  }
}
