import { Match, MemoryTapeStore, Recording, recordings, type MatchOptions } from "doover";
import { openTape } from "doover/tape";
import { expect, test } from "vitest";
import { until } from "../../support/rooms.js";

const SECONDS = { lobby: 1, build: 1, countdown: 1, round: 10, end: 2, teardown: 2 };

/** A game on a bare Recording, whose world lists the callbacks that have run. */
function game(options: MatchOptions = {}, store = new MemoryTapeStore()) {
  const world = { calls: [] as string[], standing: false };
  const recording = new Recording({ world, store, resumeCountdownMs: 0 });
  const states: string[] = [];
  recording.on("error", (error) => states.push(error.message));
  const note = ({ phase, round }: Match) => {
    world.calls.push(`${phase} ${round}`);
    if (phase === "build" || phase === "teardown") world.standing = phase === "build";
    states.push(`${phase}: ${recording.status().state}`);
  };
  const match = new Match({
    doover: recording,
    rounds: 2,
    seconds: SECONDS,
    ...{
      onLobby: note,
      onBuild: note,
      onCountdown: note,
      onRound: note,
      onEnd: note,
      onTeardown: note,
    },
    ...options,
  });
  for (const id of ["ann", "bob", "cat"]) match.join(id);
  match.start();
  const play = (seconds: number) => {
    for (let i = 0; i < Math.round(seconds * 10); i++) recording.capture(100);
  };
  const view = () => {
    const { phase, round, remainingMs, playing, spectators, arenaSize } = match;
    return { phase, round, remainingMs, playing, spectators, arenaSize, calls: [...world.calls] };
  };
  return { world, recording, store, match, play, view, states };
}

test("the tape runs from the built arena to before it comes down, and the host is then asked", async () => {
  const { recording, store, match, play, states } = game();
  play(60);
  expect(states).toEqual([
    "lobby: idle",
    "build: idle",
    "countdown: idle",
    "round: recording",
    "countdown: recording",
    "round: recording",
    "end: recording",
    "teardown: ended",
  ]);
  expect([match.phase, recording.status().state]).toEqual(["teardown", "ended"]);
  const tape = await openTape(await store.open((await recording.save()).tapeId!));
  expect(tape.info.markers.map(({ label, timeMs }) => [label, timeMs])).toEqual([
    ["round 1", 1000],
    ["round 2", 12_000],
  ]);
  expect(await tape.stateAt(0)).toEqual({
    calls: ["lobby 0", "build 0", "countdown 1"],
    standing: true,
  });
  expect(await tape.stateAt(tape.info.headTick)).toMatchObject({ standing: true });
});

test("a match that is begun between ticks has its countdown in tick 0 and its round in the marker", async () => {
  const { recording, match, play, world } = game({ seconds: {} });
  match.next();
  play(1);
  match.next();
  play(1);
  await recording.to("round 1");
  expect(match.phase).toBe("round");
  await recording.seek(0);
  expect(world.calls.at(-1)).toBe("countdown 1");
});

test("S8: phase, clock, players and arena go back, and play on the same way", async () => {
  const { recording, match, play, view } = game({
    arena: { size: 100, shrinkTo: 20, afterSeconds: 2 },
  });
  play(9);
  const then = view();
  expect(then).toMatchObject({ phase: "round", round: 1, remainingMs: 4000, arenaSize: 60 });
  const { tick } = recording.status();
  const playOn = () => {
    match.eliminate("cat");
    play(1);
    expect([match.phase, match.spectators]).toEqual(["round", ["cat"]]);
    match.eliminate("bob");
    play(3);
    return view();
  };
  const later = playOn();
  expect(later).toMatchObject({ phase: "round", round: 2, playing: ["ann", "bob", "cat"] });
  await recording.seek(tick);
  expect(view()).toEqual(then);
  await recording.commit();
  await recording.resume();
  expect(playOn()).toEqual(later);
});

test("S5: nothing moves while paused, and what was asked for then happens on the resume", async () => {
  const { recording, match, play, view } = game();
  play(5);
  await recording.pause();
  const before = view();
  match.end();
  play(100);
  expect(view()).toEqual(before);
  await recording.resume();
  play(0.1);
  expect(match.phase).toBe("end");
});

test("another Match takes the game up from the tape, deadline and all", async () => {
  const first = game();
  first.play(6);
  first.match.eliminate("bob");
  first.play(1);
  const then = first.view();
  const { tapeId, tick } = await first.recording.save();
  const second = game({}, first.store);
  await second.recording.load(tapeId!);
  await second.recording.seek(tick);
  await second.recording.commit();
  await second.recording.resume();
  expect(second.view()).toEqual(then);
  for (const { play } of [first, second]) play(10);
  expect(second.view()).toEqual(first.view());
  expect(second.match.round).toBe(2);
});

test("with `repeat`, each match has its tape, and an unanswered question saves it", async () => {
  const { recording, store, play, match } = game({ repeat: true, rounds: 1 });
  play(19.5);
  expect([match.phase, match.round, recording.status().state]).toEqual([
    "countdown",
    1,
    "recording",
  ]);
  await until(async () => (await store.list()).some(({ complete }) => complete));
  expect(await store.list()).toHaveLength(2);
  expect(recordings.active()).toContain(recording);
  await recordings.stop(recording);
  expect(recordings.active()).not.toContain(recording);
});

test("arming by hand is refused with the reason, and a stop by hand does not stop the game", async () => {
  const { recording, play, match, states } = game();
  await expect(recording.arm()).rejects.toThrow("a Match begins the recording here");
  play(4);
  await recording.stop();
  play(60);
  expect([match.phase, states.length]).toEqual(["teardown", 8]);
  expect(() => new Match({ doover: recording })).toThrow("already has a Match");
});

test("late joiners wait, spectators never play, and those who go out together draw", () => {
  const { match, play } = game();
  play(4);
  match.join("dan");
  match.join("eve", { spectator: true });
  expect(match.spectators).toEqual(["dan", "eve"]);
  match.leave("cat");
  match.eliminate("ann");
  match.eliminate("bob");
  match.join("bob");
  expect([match.phase, match.playing]).toEqual(["round", []]);
  play(0.1);
  expect([match.phase, match.playing, match.spectators]).toEqual([
    "countdown",
    ["ann", "bob", "dan"],
    ["eve"],
  ]);
});

test("with no DoOver it runs on `advance`, and phases of no length cannot spin", () => {
  let rounds = 0;
  const seconds = { lobby: 0, countdown: 0, round: 0, end: 0 };
  const match = new Match({ seconds, repeat: true, onRound: () => rounds++ });
  match.start();
  for (let i = 0; i < 30; i++) match.advance(100);
  expect(rounds).toBe(11);
});

test("wrong options are named", () => {
  expect(() => new Match({ seconds: { rond: 3 } as never })).toThrow(
    'Did you mean "seconds.round"?',
  );
  expect(() => new Match({ rounds: 0 })).toThrow('"rounds" cannot be 0');
  expect(() => new Match({ arena: { size: 9, shrinkTo: 1 } })).toThrow("arena.overSeconds");
});
