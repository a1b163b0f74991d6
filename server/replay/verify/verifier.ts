import type { Room } from "@colyseus/core";
import type { Mismatch, Nodes } from "../../../shared/world/mismatch.js";
import { Ref, type WorldNode } from "../../../shared/world/node.js";
import { formatPath } from "../../../shared/world/path.js";
import type { Session } from "../../history/live-history.js";
import { clientInternals } from "../../schema/v5/internals.js";
import { liveWorld, snapshotOf } from "../../graph/live-world.js";
import { releaseGlobals } from "../../time/globals.js";
import { randomAt } from "../../time/random.js";
import type { Findings, VerifySettings } from "./types.js";
import { crashOf } from "../../colyseus/room/crashes.js";
import type { HeadlessRoom } from "../headless/room.js";
import type { InputState } from "../../colyseus/inputs/types.js";
import { readInputStates, writeInputStates } from "../../colyseus/v0.18/prediction.js";
import { AnswerMemory } from "./external-cache.js";
import { compareRooms } from "../tape/compare.js";
import { Drivers } from "./scripted-clients.js";
import { EscapeWatch } from "./nondeterminism-watch.js";
import { Inventory } from "./inventory.js";
import { attempt, quietRoom, type RoomClass } from "../headless/sandbox.js";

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
export class Verifier<R extends Room> {
  readonly findings: Findings = {
    ...{ ticks: 0, rewinds: 0, difference: null, threw: null },
    ...{ escapes: [], shared: [], warnings: [], journaled: [], skipped: [] },
  };
  /** Why the recording or a restore failed. */
  failure: string | undefined;
  private readonly headless: HeadlessRoom<R>;
  private readonly drivers: Drivers<R>;
  private readonly watch: EscapeWatch;
  private readonly inventory = new Inventory();
  /** Those that a rewind may go back to, and then the present. */
  private beats: Beat[] = [];
  /** What must be the same at both ends of a rewind. */
  private stretch: unknown[] = [];
  private tick = 0;
  private draws = 0;
  private readonly memory: AnswerMemory;

  constructor(
    Class: RoomClass<R>,
    private readonly settings: VerifySettings<R>,
  ) {
    const { options, seed, drive } = settings;
    const doover = { seed, windowSeconds: Infinity };
    const headless = (this.headless = quietRoom(Class, { options, doover }, (error) => {
      this.findings.threw ??= crashOf(error, this.tick);
    }));
    this.drivers = new Drivers(headless, drive, seed + 1);
    this.watch = new EscapeWatch(() => headless.time.wallMs);
    headless.host.turns.globals ??= this.watch.clock;
    headless.doover.on("error", ({ code, message }) => {
      const { warnings } = this.findings;
      if (code !== "not_rewound") this.failure ??= message;
      if (!warnings.includes(message) && !message.includes("is shared with"))
        warnings.push(message);
    });
    this.memory = new AnswerMemory(headless, () => this.tick);
  }

  private get session(): Session | undefined {
    return this.headless.controller.machine.session;
  }

  private get stopped(): boolean {
    const { difference, threw } = this.findings;
    return Boolean(difference ?? threw ?? this.failure) || this.headless.disposed;
  }

  async run(): Promise<void> {
    const { settings, findings, headless } = this;
    await headless.start();
    if (!this.session) headless.controller.lifecycle.arm();
    this.keep();
    for (const options of settings.clients) await this.drivers.join(options);
    await this.close();
    this.keep();
    for (let tick = 1; tick <= settings.ticks && !this.stopped; tick++) {
      await this.play(tick, false);
      findings.ticks = tick;
      this.keep();
      const owed = Math.floor((tick * settings.rewinds) / settings.ticks);
      while (findings.rewinds < owed && !this.stopped && (await this.rewind())) findings.rewinds++;
    }
    if (this.session) this.inventory.add(this.session.journal);
    Object.assign(findings, this.inventory.lists(headless.controller.core.settings.exclude), {
      escapes: this.watch.escapes,
    });
  }

  async dispose(): Promise<void> {
    this.headless.host.onCrash = () => undefined;
    await this.headless.abandon();
    this.watch.clearTimers();
    releaseGlobals(this.watch.clock);
  }

  private async play(tick: number, again: boolean): Promise<void> {
    const { headless, drivers } = this;
    this.tick = tick;
    await drivers.run(tick, again);
    await this.memory.settled();
    const chosenMs = headless.host.machinery.loop?.fixed ? undefined : this.settings.tickMs;
    attempt(() => headless.advance(chosenMs ?? headless.time.stepMs));
    const held = headless.time.holds.size;
    if (!again) headless.time.expireHolds();
    attempt(() => headless.patch());
    await this.close();
    if (headless.time.holds.size !== held) drivers.connectionsChanged = true;
  }

  /** Ends a tick with everything in it recorded, and the match running. */
  private async close(): Promise<void> {
    const { doover, controller, host } = this.headless;
    await this.memory.settled();
    if (controller.machine.stage.reel) await doover.cancel();
    if (doover.frozen) await doover.resume();
    const isIdle = !this.session && !controller.policies.armRefusal && !this.stopped;
    if (isIdle) controller.lifecycle.arm();
    controller.lifecycle.capture(!host.turns.stepping);
  }

  /** Remembers the present, having checked what was claimed of it. */
  private keep(): void {
    const { session, headless, drivers, tick } = this;
    if (!session) return void (this.beats = []);
    const last = this.beats.at(-1);
    const world = snapshotOf(session.journal, last?.world);
    if (last) this.findShared(session, last.world, world);
    const recordedTick = session.headTick;
    headless.controller.lifecycle.capture(false, true);
    if (session.headTick !== recordedTick) this.compare("still", world, null);
    if (tick % REACH_TICKS === 0) this.inventory.add(session.journal);

    // A do-over across any of these is not meant to give the same match.
    const present = headless.room.clients.map((client) => client.sessionId);
    const gameTakes = session.take - this.findings.rewinds;
    const stretch = [session, gameTakes, session.barrier, present.join()];
    if (!sameCells(stretch, this.stretch) || drivers.connectionsChanged) this.beats = [];
    this.stretch = stretch;
    drivers.connectionsChanged = false;

    const isWaiting = headless.room.clients.some((one) => clientInternals(one)._inputBuffer?.size);
    const inputs = isWaiting ? undefined : readInputStates(headless.host.connections.roster);
    this.beats.push({ tick, recordedTick, world, inputs });
    if (this.beats.length > REACH_TICKS + 1) this.beats.shift();
    drivers.forget(tick - REACH_TICKS - 1);
  }

  /** Says whether there was anywhere to go back to. */
  private async rewind(): Promise<boolean> {
    const { doover, host } = this.headless;
    const session = this.session;
    const reachable = this.beats
      .slice(0, -1)
      .filter((beat) => beat.inputs && beat.recordedTick >= (session?.oldestTick ?? 0));
    if (!session || reachable.length === 0) return false;
    const back = Math.floor(randomAt(this.settings.seed + 2, this.draws++) ** 2 * reachable.length);
    const target = reachable[reachable.length - 1 - back];
    this.tick = target.tick;
    await doover.seek(target.recordedTick);
    await doover.commit();
    await doover.resume();
    writeInputStates(host.connections.roster, target.inputs ?? []);
    this.compare("restore", target.world, target.tick);
    for (const beat of this.beats.slice(this.beats.indexOf(target) + 1)) {
      if (this.stopped) break;
      await this.play(beat.tick, true);
      beat.recordedTick = session.headTick;
      this.compare("rerun", beat.world, target.tick);
    }
    return true;
  }

  private compare(
    kind: "still" | "restore" | "rerun",
    world: Nodes,
    rewoundTo: number | null,
  ): void {
    const { session, findings, tick } = this;
    if (!session || findings.difference) return;
    const found: Mismatch | undefined = compareRooms(world, liveWorld(session.journal))[0];
    if (found) findings.difference = { kind, tick, rewoundTo, ...found };
  }

  private findShared({ journal }: Session, before: Nodes, now: Nodes): void {
    const { shared } = this.findings;
    for (const tracker of journal.registry.live) {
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
