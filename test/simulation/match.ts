import assert from "node:assert/strict";
import type { Clock } from "@sinonjs/fake-timers";
import { connect, type Remote } from "doover/client";
import { openTape, type Tape } from "doover/tape";
import type { HeadlessPlayer } from "../../server/replay/headless/player.js";
import { Chunk } from "../../server/graph/settled-chunks.js";
import { HeadlessRoom } from "../../server/replay/headless/room.js";
import { assertPicture, outline } from "../support/graphs.js";
import { seeded, type Random } from "../support/random.js";
import { companyOf, copyOf, describe, jsonOf, schemasOf, valuesOf, type Copy } from "./copies.js";
import { Rig, gameOn, type Game } from "./game.js";
import { Model, type Rules } from "./model.js";
import { SimulatedStore } from "./store.js";

export interface Seated {
  player: HeadlessPlayer;
  remote: Remote;
  away: boolean;
}

export const mayCommand = (sessionId: string) => !sessionId.endsWith("3");
export const turn = () => new Promise(setImmediate);

/** A real room beside its model, and the checks between the two. */
export class Match {
  readonly rig = new Rig();
  readonly rules: Rules;
  readonly store: SimulatedStore;
  readonly seated = new Map<string, Seated>();
  /** The error events that the faults so far account for. */
  readonly excused = new Set<string>();
  /** The tapes that were finished and read back. */
  readonly tapes: Uint8Array[] = [];
  headless!: HeadlessRoom<Game>;
  model!: Model;
  joined = 0;
  private readonly draws: number[] = [];
  private copiedMoves = -1;
  private checkedTape = "";

  constructor(
    readonly seed: number,
    readonly clock: Clock,
    /** Whatever went wrong inside a callback, where a throw would be caught. */
    readonly failures: unknown[],
  ) {
    const { rig } = this;
    const random = seeded(seed);
    this.rules = {
      windowMs: random.pick([500, 4000, 600_000]),
      countdownMs: random.pick([0, 70]),
      restorePointMs: random.pick([0, 0, 100, 1000]),
    };
    // With restore points, `changed` would make ticks whole that the model does not know of.
    rig.isPlainStill = this.rules.restorePointMs === 0 && seed % 2 === 1;
    Chunk.cells = [8192, 1, 20][seed % 3];
    this.store = new SimulatedStore(random);
    rig.closures = random.chance(0.5);
    rig.onRing = (wasDue) => wasDue || failures.push(new Error("T2: a timer fired out of turn."));
    rig.onDraw = (count, value) =>
      (this.draws[count] ??= value) === value || failures.push(new Error("W1: a draw differs."));
    rig.aroundHook = (change) => {
      try {
        this.catchUp();
        this.checkWorld(this.model.present);
      } catch (error) {
        failures.push(error);
      }
      change();
      this.model.present = { ...this.model.present, company: companyOf(this.room.state) };
      this.model.stirred = this.model.wantsRestorePoint = true;
    };
  }

  get room() {
    return this.headless.room;
  }

  get doover() {
    return this.headless.doover;
  }

  get connected() {
    return [...this.seated.values()].filter(({ away }) => !away);
  }

  async open(options = {}) {
    const { store, seed, rules } = this;
    const doover = {
      store,
      seed,
      windowSeconds: rules.windowMs / 1000,
      resumeCountdownMs: rules.countdownMs,
      restorePointMs: rules.restorePointMs,
      still: this.rig.isPlainStill ? ["plain"] : [],
      authorize: ({ sessionId }: { sessionId: string }) => mayCommand(sessionId),
      ...options,
    };
    this.headless = await HeadlessRoom.create(gameOn(this.rig), { doover, decode: true });
    this.doover.on("error", (error) => this.excused.has(error.code) || this.failures.push(error));
    await turn();
  }

  /** A recording has just begun. */
  begin() {
    this.model = new Model(this.rules, this.copy());
  }

  async join() {
    const player = await this.headless.join({}, `p${++this.joined}`);
    this.seated.set(player.sessionId, { player, remote: connect(player), away: false });
  }

  copy() {
    const views = [...this.seated].map(([id, { player }]) => [id, player.client.view] as any);
    const untouched = this.copiedMoves === this.rig.plainMoves;
    this.copiedMoves = this.rig.plainMoves;
    return copyOf(this.room, this.rig, views, untouched ? this.model.present.plain : undefined);
  }

  /** Lets time pass for timers, but not for the game's loop. */
  async pass(ms: number) {
    this.clock.tick(ms);
    this.model.pass(ms);
    await turn();
  }

  /** Lets time pass until `work` is done. */
  async finish<T>(work: Promise<T>, meanwhile?: () => unknown): Promise<T> {
    let done = false;
    const mark = () => (done = true);
    work.then(mark, mark);
    await turn();
    for (let waits = 0; !done; waits++) {
      assert(waits < 400, "A command never finished.");
      await meanwhile?.();
      await this.pass(waits < 20 ? 20 : 500);
    }
    return work;
  }

  /** A pause, a seek or a save makes a tick of what happened since the last. Nothing else may. */
  catchUp() {
    const { model } = this;
    const { take, headTick } = this.doover.status();
    if (take > model.take) model.run("commit", undefined);
    const mayTick = model.stirred || !model.ticks[model.headTick].whole;
    if (headTick !== model.headTick + 1 || !mayTick) return;
    model.record(0);
    model.stirred = false;
  }

  checkWorld(expected: Copy) {
    const schemas = schemasOf(this.room);
    assert.deepEqual(valuesOf(this.room, this.rig, schemas), expected.values);
    assert.equal(companyOf(this.room.state), expected.company);
    assert(this.room.aim === expected.aim, "W3: a replaced object is not the one that it was.");
    assertPicture(this.room.plain, expected.plain.objects);
    assert(
      schemas.every((schema, i) => schema === expected.schemas[i]),
      "W3: a Schema is not the instance that it was.",
    );
  }

  checkClients({ sights, company }: Copy, seats = this.connected) {
    this.headless.patch();
    for (const { player } of seats) {
      assert.equal(describe(player.state), sights.get(player.sessionId) ?? sights.get(""));
      assert.equal(companyOf(player.state), company);
    }
  }

  /** All that must hold between two steps. `justCopied` spares comparing a copy with itself. */
  async check(random: Random, justCopied: boolean) {
    const { model } = this;
    // After a join, a slow slice must load the shown position again.
    for (let waits = 0; waits < 20 && this.doover.status().loading; waits++) await this.pass(20);
    this.catchUp();
    model.forgetMarkers();
    if (this.failures.length > 0) throw this.failures[0];
    const status = this.doover.status();
    const { state, tick, headTick, oldestTick, take, timeMs, loading } = status;
    const markers = status.markers.map(({ label, tick }) => ({ label, tick }));
    const actual = { state, tick, headTick, oldestTick, take, timeMs, markers, loading };
    assert.deepEqual(actual, model.status());
    if (!justCopied) this.checkWorld(model.world);
    this.checkClients(model.world);
    for (const { remote } of this.connected) {
      assert.equal(remote.status.state, state, "C7: a client was not told the state.");
      if (state === "scrubbing") assert.equal(remote.status.tick, tick);
    }
    const roster = [...this.seated].map(([id, { away }]) => `${id}=${away ? "away" : "here"}`);
    assert.equal(model.present.company, roster.sort().join());
    if (state === "scrubbing") {
      assert.deepEqual(model.ticks[headTick].copy.values, model.present.values);
    }
    const bytes = this.store.afterPowerCut(status.tapeId!);
    const version = [status.tapeId, status.durableTick, bytes.length].join();
    if (status.durableTick < 0 || version === this.checkedTape) return;
    this.checkedTape = version;
    const tape = await openTape(bytes);
    await this.checkTape(tape, status.durableTick);
    await this.checkTape(tape, random.below(status.durableTick + 1));
  }

  async checkTape(tape: Tape, tick: number) {
    const { copy, timeMs } = this.model.ticks[tick];
    const state = await tape.stateAt<any>(tick);
    const world = await tape.worldAt<any>(tick);
    assert.equal(jsonOf(state), copy.values.state);
    assert.equal(companyOf({ present: Object.entries(state.present) }), copy.company);
    assert.equal(
      outline(world.plain),
      this.model.ticks[this.model.wholeTick(tick)].copy.plain.text,
    );
    assert.equal(await tape.timeAt(tick), timeMs);
  }
}
