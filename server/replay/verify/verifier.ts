import type { Room } from "@colyseus/core";
import type { Mismatch, Nodes } from "../../../shared/world/mismatch.js";
import { Ref, type WorldNode } from "../../../shared/world/node.js";
import { formatPath } from "../../../shared/world/path.js";
import type { InputState } from "../../colyseus/inputs/types.js";
import { crashOf } from "../../control/crash-log.js";
import { liveWorld, snapshotOf } from "../../graph/live-world.js";
import type { LiveHistory } from "../../history/live-history.js";
import { releaseGlobals } from "../../time/globals.js";
import { randomAt } from "../../time/random.js";
import type { HeadlessRoom } from "../headless/room.js";
import { createSandboxRoom, ignoringThrow, type RoomClass } from "../headless/sandbox.js";
import { compareRooms } from "../tape/compare.js";
import { ExternalCache } from "./external-cache.js";
import { Inventory } from "./inventory.js";
import { NondeterminismWatch } from "./nondeterminism-watch.js";
import { ScriptedClients } from "./scripted-clients.js";
import type { Findings, VerifySettings } from "./types.js";

/** The longest rewind, which bounds how many copies of the world are kept. */
const REACH_TICKS = 120;

/** The room after one tick of the check. */
interface Beat {
  tick: number;
  /** A room without a step loop records a tick for each message, so its count runs ahead. */
  recordedTick: number;
  world: Map<number, WorldNode>;
  /** Missing if inputs were waiting, which a commit would throw away. */
  inputs: InputState[] | undefined;
}

const sameCells = (a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean =>
  a.length === b.length &&
  Array.from(a).every((x, i) => (x instanceof Ref ? x.id === Object(b[i]).id : Object.is(x, b[i])));

/** Plays a room, and again and again rewinds it and runs the same ticks a second time. */
export class RewindVerifier<R extends Room> {
  readonly findings: Findings = {
    ...{ ticks: 0, rewinds: 0, difference: null, threw: null },
    ...{ escapes: [], shared: [], warnings: [], journaled: [], skipped: [] },
  };
  /** Why the recording or a restore failed. */
  failure: string | undefined;
  private readonly headless: HeadlessRoom<R>;
  private readonly scripted: ScriptedClients<R>;
  private readonly watch = new NondeterminismWatch(() => this.headless.time.wallMs);
  private readonly inventory = new Inventory();
  /** Those that a rewind may go back to, and then the head. */
  private beats: Beat[] = [];
  /** What must be the same at both ends of a rewind. */
  private stretch: unknown[] = [];
  private tick = 0;
  private draws = 0;
  private readonly externals = new ExternalCache();
  private disposing = false;

  constructor(
    Class: RoomClass<R>,
    private readonly settings: VerifySettings<R>,
  ) {
    const { options, seed, drive } = settings;
    const doover = { seed, windowSeconds: Infinity };
    const headless = (this.headless = createSandboxRoom(
      Class,
      { options, doover },
      {
        globals: this.watch.clock,
        ask: (name, work, live) =>
          this.externals.ask(name, work, live, this.live?.take ?? 1, this.tick),
        onCrash: (error) => {
          if (!this.disposing) this.findings.threw ??= crashOf(error, this.tick);
        },
      },
    ));
    this.scripted = new ScriptedClients(headless, drive, seed + 1);
    headless.doover.on("error", ({ code, message }) => {
      const { warnings } = this.findings;
      if (code !== "not_rewound") this.failure ??= message;
      if (!warnings.includes(message) && !message.includes("is shared with"))
        warnings.push(message);
    });
  }

  private get live(): LiveHistory | undefined {
    return this.headless.parts.control.live;
  }

  private get stopped(): boolean {
    const { difference, threw } = this.findings;
    return Boolean(difference ?? threw ?? this.failure) || this.headless.disposed;
  }

  async run(): Promise<void> {
    const { settings, findings, headless } = this;
    await headless.start();
    if (!this.live) headless.parts.lifecycle.arm();
    this.keep();
    for (const options of settings.clients) await this.scripted.join(options);
    await this.close();
    this.keep();
    for (let tick = 1; tick <= settings.ticks && !this.stopped; tick++) {
      await this.play(tick, false);
      findings.ticks = tick;
      this.keep();
      const owed = Math.floor((tick * settings.rewinds) / settings.ticks);
      while (findings.rewinds < owed && !this.stopped && (await this.rewind())) findings.rewinds++;
    }
    if (this.live) this.inventory.add(this.live.journal);
    Object.assign(findings, this.inventory.lists(headless.parts.context.settings.exclude), {
      escapes: this.watch.escapes,
    });
  }

  async dispose(): Promise<void> {
    this.disposing = true;
    await this.headless.abandon();
    this.watch.clearTimers();
    releaseGlobals(this.watch.clock);
  }

  private async play(tick: number, again: boolean): Promise<void> {
    const { headless, scripted } = this;
    this.tick = tick;
    await scripted.run(tick, again);
    await this.externals.settled();
    const chosenMs = headless.runtime.runtimeState.loop?.fixed ? undefined : this.settings.tickMs;
    ignoringThrow(() => headless.advance(chosenMs ?? headless.time.stepMs));
    const held = headless.time.holds.size;
    if (!again) headless.time.expireHolds();
    ignoringThrow(() => headless.patch());
    await this.close();
    if (headless.time.holds.size !== held) scripted.connectionsChanged = true;
  }

  /** Ends a tick with everything in it recorded, and the match running. */
  private async close(): Promise<void> {
    const { doover, parts, runtime } = this.headless;
    await this.externals.settled();
    if (parts.control.scrubber.history) await doover.cancel();
    if (doover.frozen) await doover.resume();
    const isIdle = !this.live && !parts.lifecycle.armRefusal && !this.stopped;
    if (isIdle) parts.lifecycle.arm();
    parts.lifecycle.capture(runtime.callbacks.stepping ? "change" : "step");
  }

  /** Remembers the head, having checked what was claimed of it. */
  private keep(): void {
    const { live, headless, scripted, tick } = this;
    if (!live) return void (this.beats = []);
    const last = this.beats.at(-1);
    const world = snapshotOf(live.journal, last?.world);
    if (last) this.findShared(live, last.world, world);
    const recordedTick = live.headTick;
    headless.parts.lifecycle.capture("thorough");
    if (live.headTick !== recordedTick) this.compare("still", world, null);
    if (tick % REACH_TICKS === 0) this.inventory.add(live.journal);

    // A do-over across any of these is not meant to give the same match.
    const present = headless.room.clients.map((client) => client.sessionId);
    const gameTakes = live.take - this.findings.rewinds;
    const stretch = [live, gameTakes, live.barrier, present.join()];
    if (!sameCells(stretch, this.stretch) || scripted.connectionsChanged) this.beats = [];
    this.stretch = stretch;
    scripted.connectionsChanged = false;

    const { prediction } = headless.driver;
    const inputs = prediction?.hasWaitingInputs
      ? undefined
      : (prediction?.readStates(headless.runtime.connections.roster) ?? []);
    this.beats.push({ tick, recordedTick, world, inputs });
    if (this.beats.length > REACH_TICKS + 1) this.beats.shift();
    scripted.forget(tick - REACH_TICKS - 1);
  }

  /** Says whether there was anywhere to go back to. */
  private async rewind(): Promise<boolean> {
    const { doover, runtime } = this.headless;
    const live = this.live;
    const reachable = this.beats
      .slice(0, -1)
      .filter((beat) => beat.inputs && beat.recordedTick >= (live?.oldestTick ?? 0));
    if (!live || reachable.length === 0) return false;
    const back = Math.floor(randomAt(this.settings.seed + 2, this.draws++) ** 2 * reachable.length);
    const target = reachable[reachable.length - 1 - back];
    this.tick = target.tick;
    await doover.seek(target.recordedTick);
    await doover.commit();
    await doover.resume();
    runtime.driver.prediction?.writeStates(runtime.connections.roster, target.inputs ?? []);
    this.compare("restore", target.world, target.tick);
    for (const beat of this.beats.slice(this.beats.indexOf(target) + 1)) {
      if (this.stopped) break;
      await this.play(beat.tick, true);
      beat.recordedTick = live.headTick;
      this.compare("rerun", beat.world, target.tick);
    }
    return true;
  }

  private compare(
    kind: "still" | "restore" | "rerun",
    world: Nodes,
    rewoundTo: number | null,
  ): void {
    const { live, findings, tick } = this;
    if (!live || findings.difference) return;
    const found: Mismatch | undefined = compareRooms(world, liveWorld(live.journal))[0];
    if (found) findings.difference = { kind, tick, rewoundTo, ...found };
  }

  private findShared({ journal }: LiveHistory, before: Nodes, now: Nodes): void {
    const { shared } = this.findings;
    for (const tracker of journal.trackers.live) {
      if (tracker.kept || tracker.adapter.type.kind === "opaque") continue;
      if (!journal.isShared(tracker.object as object)) continue;
      const [a, b] = [before.get(tracker.id), now.get(tracker.id)];
      if (!a || !b || a === b || (sameCells(a.keys, b.keys) && sameCells(a.values, b.values)))
        continue;
      const path = formatPath(tracker.path());
      if (!shared.includes(path)) shared.push(path);
    }
  }
}
