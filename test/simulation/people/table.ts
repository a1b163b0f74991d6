import assert from "node:assert/strict";
import type { Clock } from "@sinonjs/fake-timers";
import { MemoryTapeStore } from "doover";
import { connect, type Remote } from "doover/client";
import type { HeadlessPlayer } from "../../../server/replay/headless/player.js";
import { HeadlessRoom } from "../../../server/replay/headless/room.js";
import { seeded } from "../../support/random.js";
import { turn } from "../match.js";
import { bankWith, type Rules } from "./game.js";

export interface Person {
  name: string;
  /** Their latest session, which may have ended. */
  player?: HeadlessPlayer;
  remote?: Remote;
  pausesUsed: number;
}

/** A copy of the state at one tick. */
type Ledger = {
  moves: number;
  purses: Record<string, { name: string; gold: number; online: boolean }>;
};

export const QUOTA = 3;

/** A real room with four people who come and go, beside a plain record of what each had at every tick. */
export class Table {
  readonly people: Person[] = ["ann", "bo", "cy", "di"].map((name) => ({ name, pausesUsed: 0 }));
  readonly store = new MemoryTapeStore();
  readonly rules: Rules;
  readonly options: Record<string, any>;
  headless!: HeadlessRoom<any>;
  /** Who has said yes in the vote that is open. */
  readonly inFavour = new Set<string>();
  /** Who may vote, while a vote is open. */
  voters: string[] | undefined;
  isRedoing = false;
  private ledgers: Ledger[] = [];
  private discarded: Ledger[] = [];
  /** The tick of the last commit, until play goes on. */
  private committed: Ledger | undefined;
  private take = 1;
  private shown = { tick: 0, headTick: 0 };
  private sessions = 0;

  constructor(
    seed: number,
    readonly clock: Clock,
    private readonly failures: unknown[],
  ) {
    const { pick, chance } = seeded(seed);
    this.rules = {
      loop: chance(0.5),
      waits: pick(["no", "inOnDrop", "inOnLeave"]),
      captureGlobals: chance(0.5),
    };
    this.options = {
      seed,
      vote: chance(0.6) && { seconds: 2 },
      pauseQuota: chance(0.5) && { count: QUOTA, seconds: 3 },
      pauseOnDropSeconds: chance(0.3) && 3,
      random: pick(["restore", "reseed"]),
      resumeCountdownMs: pick([0, 70]),
    };
  }

  get doover() {
    return this.headless.doover;
  }

  get connected() {
    return this.people.filter(({ player }) => player?.connected);
  }

  async open() {
    const Game = bankWith(this.rules, (state) => {
      const status = this.doover.status();
      this.followTakes();
      this.ledgers[status.state === "idle" ? 0 : status.headTick + 1] = state.toJSON();
    });
    const doover = { ...this.options, store: this.store, authorize: () => true };
    this.headless = new HeadlessRoom(Game, { doover, decode: true });
    await this.headless.start();
    this.doover.on("error", (error) => this.failures.push(error.cause ?? error));
    this.doover.on("resumed", () => (this.committed = undefined));
    this.doover.on("status", (status) => status.state === "scrubbing" && (this.shown = status));
    this.doover.on("rewindCommitted", () => this.checkCommit());
    await turn();
  }

  async join(person: Person) {
    person.remote?.close();
    person.player = await this.headless.join(
      { name: person.name },
      `session${String(++this.sessions).padStart(4, "0")}`,
    );
    person.remote = connect(person.player);
  }

  /** Lets time pass, on the wall and for the game. */
  async pass(ms: number) {
    this.clock.tick(ms);
    await turn();
    this.headless.step(ms);
    await turn();
  }

  /** Lets time pass on the wall alone, until `work` is done. */
  async finish<T>(work: Promise<T>) {
    let done = false;
    void work.catch(() => undefined).then(() => (done = true));
    for (let waits = 0; await turn(), !done; waits++) {
      assert(waits < 100, "A command never finished.");
      this.clock.tick(5);
    }
    return work;
  }

  /** All that must hold between two steps. */
  check() {
    const { state, tick, vote } = this.doover.status();
    const { room, time } = this.headless;
    this.followTakes();
    if (state === "scrubbing") this.checkSeats(this.ledgers[tick]);
    else {
      if (this.committed) this.checkSeats(this.committed);
      const sessions = [
        ...room.clients.map(({ sessionId }: any) => [sessionId, true]),
        ...[...time.holds.keys()].map((id) => [id, false]),
      ];
      // After a commit, the purses of those who are gone wait for them until play goes on.
      const isWaiting = (id: string) =>
        this.committed && !sessions.some(([session]) => session === id);
      const purses = [...room.state.purses]
        .filter(([id]) => !isWaiting(id))
        .map(([id, { online }]) => [id, online]);
      assert.deepEqual(
        purses.sort(),
        sessions.sort(),
        "Each session has one purse, and no purse is left over.",
      );
    }
    this.headless.patch();
    for (const { name, player, remote, pausesUsed } of this.connected) {
      assert.deepEqual(player!.state.toJSON(), room.state.toJSON());
      if (this.options.pauseQuota)
        assert.equal(remote!.pausesLeft, QUOTA - pausesUsed, `${name}'s quota`);
      if (vote) assert.equal(vote.yes.includes(name), this.inFavour.has(name), `${name}'s vote`);
    }
    if (!vote) this.voters = undefined;
  }

  private checkCommit() {
    this.followTakes();
    this.checkSeats(this.committed!);
    const voting = this.connected.filter(({ name }) => this.voters?.includes(name));
    assert(
      !this.voters || this.inFavour.size * 2 > voting.length,
      "A vote passed without a majority.",
    );
  }

  /** Whoever is here has, under the session that they have now, what they had then. */
  private checkSeats({ purses }: Ledger) {
    for (const { name, player } of this.connected) {
      const theirs = Object.values(purses).filter((purse) => purse.name === name);
      const had = purses[player!.sessionId] ?? theirs.find(({ online }) => online) ?? theirs.at(-1);
      const has = this.headless.room.state.purses.get(player!.sessionId);
      assert.equal(has?.gold ?? 0, had?.gold ?? 0, `${name} has lost their seat.`);
    }
  }

  private followTakes() {
    const { take } = this.doover.status();
    if (take === this.take) return;
    this.take = take;
    const kept = this.isRedoing ? this.discarded : this.ledgers.slice(0, this.shown.tick + 1);
    this.discarded = this.ledgers.slice(0, this.shown.headTick + 1);
    this.ledgers = kept;
    this.committed = kept.at(-1);
  }
}
