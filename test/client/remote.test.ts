import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { connect, DoOverError } from "../../client/index.js";
import { MESSAGE } from "../../shared/protocol.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function fakeRoom() {
  const handlers = new Set<[string, (payload?: unknown) => void]>();
  const on = (type: string, callback: (payload?: unknown) => void) => {
    const entry: [string, typeof callback] = [type, callback];
    handlers.add(entry);
    return () => handlers.delete(entry);
  };
  const room = {
    sent: [] as { type: string; payload: any }[],
    send: (type: string, payload?: unknown) => room.sent.push({ type, payload }),
    onMessage: on,
    onLeave: (callback: () => void) => on("leave", callback),
    onDrop: (callback: () => void) => on("drop", callback),
    onReconnect: (callback: () => void) => on("reconnect", callback),
    clock: { reset: vi.fn() },
    emit(type: string, payload?: unknown) {
      for (const [wanted, callback] of [...handlers]) if (wanted === type) callback(payload);
    },
    tell(status: object, rest: object = {}) {
      room.emit(MESSAGE.status, { status, you: "ann", can: ["pause"], nowMs: 5000, ...rest });
    },
    reply: (body: object, index = -1) =>
      room.emit(MESSAGE.reply, { id: room.sent.at(index)!.payload.id, ...body }),
  };
  return room;
}

test("C7: it says hello, is idle until told, and then knows its permissions", () => {
  const room = fakeRoom();
  const remote = connect(room);
  expect(room.sent).toEqual([{ type: MESSAGE.hello, payload: { markersOnce: true } }]);
  expect([remote.status.state, remote.can("pause"), remote.frozen]).toEqual(["idle", false, false]);
  room.tell({ state: "paused" }, { role: "host", pausesLeft: 2 });
  expect([remote.can("pause"), remote.can("commit"), remote.frozen]).toEqual([true, false, true]);
  expect([remote.you, remote.role, remote.pausesLeft]).toEqual(["ann", "host", 2]);
});

test("a command resolves with the status or the tapes, or rejects with the code", async () => {
  const room = fakeRoom();
  const remote = connect(room);
  const back = remote.run("back 5");
  room.reply({ status: { state: "scrubbing", tick: 7 } });
  expect([(await back).tick, remote.status.tick]).toEqual([7, 7]);
  const list = remote.run("list");
  room.reply({ status: remote.status, tapes: [{ id: "a" }] });
  expect(await list).toEqual([{ id: "a" }]);
  const commit = remote.run("commit");
  room.reply({ error: { code: "barrier", message: "No." } });
  await expect(commit).rejects.toEqual(new DoOverError("barrier", "No."));
  expect(vi.getTimerCount()).toBe(0);
});

test("two remotes on one room keep their replies apart", async () => {
  const room = fakeRoom();
  const [a, b] = [connect(room), connect(room)];
  const answers = Promise.all([a.run("seek 1"), b.run("seek 2")]);
  room.reply({ status: { tick: 2 } }, -1);
  room.reply({ status: { tick: 1 } }, -2);
  expect(await answers).toEqual([{ tick: 1 }, { tick: 2 }]);
});

test("over-long text is not sent, and silence times out", async () => {
  const room = fakeRoom();
  const remote = connect(room);
  await expect(remote.run("x".repeat(513))).rejects.toMatchObject({ code: "too_long" });
  expect(room.sent).toHaveLength(1);
  const pause = remote.run("pause");
  vi.runAllTimers();
  await expect(pause).rejects.toMatchObject({ code: "timeout" });
});

test.each(["drop", "leave", "close"])("%s rejects pending and later commands", async (how) => {
  const room = fakeRoom();
  const remote = connect(room);
  const pending = remote.run("commit");
  if (how === "close") remote.close();
  else room.emit(how);
  await expect(pending).rejects.toMatchObject({ code: "disconnected" });
  await expect(remote.run("commit")).rejects.toMatchObject({ code: "disconnected" });
  room.emit("reconnect");
  await Promise.resolve();
  const types = room.sent.slice(2).map(({ type }) => type);
  expect(types).toEqual(how === "drop" ? [MESSAGE.hello] : []);
  expect(remote.connected).toBe(how === "drop");
});

test("T3: now() runs while play does, stands still while frozen and follows a seek", async () => {
  const room = fakeRoom();
  const remote = connect(room);
  room.tell({ state: "recording", timeMs: 1000 });
  vi.advanceTimersByTime(250);
  expect(remote.now()).toBe(5250);
  const back = remote.run("back 1");
  room.reply({ status: { state: "scrubbing", timeMs: 250 } });
  await back;
  vi.advanceTimersByTime(9000);
  expect(remote.now()).toBe(4250);
});

test("C4: resumed comes once, after the countdown, and past a listener that throws", () => {
  const room = fakeRoom();
  const remote = connect(room);
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  const [resumed, removed] = [vi.fn(), vi.fn()];
  remote.on("resumed", () => {
    throw new Error("game bug");
  });
  remote.on("resumed", resumed);
  remote.on("resumed", removed)();
  room.tell({ state: "recording" });
  room.tell({ state: "paused", resumeInMs: 3000 });
  expect(resumed).not.toHaveBeenCalled();
  room.tell({ state: "recording" });
  room.tell({ state: "recording" });
  const calls = [resumed, room.clock.reset, logged, removed].map((spy) => spy.mock.calls.length);
  expect(calls).toEqual([1, 1, 1, 0]);
  logged.mockRestore();
});

test("errors and clips reach listeners through a bare { send, onMessage }", () => {
  const room = fakeRoom();
  const remote = connect({ send: room.send, onMessage: room.onMessage });
  const heard: unknown[] = [];
  remote.on("error", ({ code }) => heard.push(code));
  remote.on("clip", ({ label }) => heard.push(label));
  room.emit(MESSAGE.error, { code: "store_failed", message: "Full." });
  room.emit(MESSAGE.clip, { label: "kill", bytes: new Uint8Array() });
  expect(heard).toEqual(["store_failed", "kill"]);
});

test("markers that are sent once are in every status and reply", async () => {
  const room = fakeRoom();
  const remote = connect(room);
  const labels = ({ markers }: any) => markers.map(({ label }: any) => label).join("");
  const named = (text: string) => [...text].map((label) => ({ label }));
  room.emit(MESSAGE.markers, { from: 0, to: 0, added: named("abcd"), tail: 0 });
  room.tell({ state: "paused", markers: [] });
  expect(labels(remote.status)).toBe("abcd");
  const mark = remote.run("mark x");
  room.emit(MESSAGE.markers, { from: 1, to: 3, added: named("x"), tail: 1 });
  room.reply({ status: { state: "paused", markers: [] } });
  expect(labels(await mark)).toBe("bcxd");
  room.tell({ state: "paused", markers: named("z") });
  room.tell({ state: "idle", markers: [] });
  expect(labels(remote.status)).toBe("");
});

test.each([true, false])("each seek is one jump (the server announces them: %s)", (announces) => {
  const room = fakeRoom();
  const jumps: number[] = [];
  connect(room).on("jump", ({ tick }) => jumps.push(tick));
  if (announces) room.emit(MESSAGE.markers, { from: 0, to: 0, added: [], tail: 0 });
  const seek = (state: string, tick: number) => {
    room.tell({ state, tick });
    if (announces) room.emit(MESSAGE.jump, { tick });
  };
  room.tell({ state: "recording", tick: 5 });
  room.tell({ state: "paused", tick: 90 });
  seek("scrubbing", 30);
  room.tell({ state: "scrubbing", tick: 30, playing: true });
  room.tell({ state: "scrubbing", tick: 40 });
  seek("paused", 90);
  room.tell({ state: "recording", tick: 90 });
  expect(jumps).toEqual([30, 90]);
});

test("a join that was not awaited is explained", () => {
  expect(() => connect(Promise.resolve() as any)).toThrow(/Await the join/);
});

test("the elements can be imported where there is no DOM", async () => {
  await expect(import("../../client/elements/index.js")).resolves.toBeDefined();
});

test("connect names a `client` that is not one", () => {
  expect(() => connect(fakeRoom(), { client: "ws://here" as never })).toThrow(
    "needs the SDK's Client",
  );
});

test("`close` calls a move off, and leaves a room that is joined too late", async () => {
  const room = fakeRoom();
  let admit!: (room: object) => void;
  const joinById = vi
    .fn()
    .mockRejectedValueOnce(new Error("down"))
    .mockReturnValue(new Promise((resolve) => (admit = resolve)));
  const remote = connect(room, { client: { joinById, consumeSeatReservation: vi.fn() } });
  const moved = vi.fn();
  remote.on("moved", moved);
  room.tell({ state: "paused", handOver: "moving" });
  room.emit(MESSAGE.move, { roomName: "arena", ticket: "t", waitMs: 60_000 });
  room.emit("leave", 4001);
  await vi.advanceTimersByTimeAsync(1000);
  expect([remote.status.handOver, remote.reconnecting, joinById.mock.calls.length]).toEqual([
    "waiting",
    true,
    2,
  ]);
  remote.close();
  const leave = vi.fn();
  admit({ ...fakeRoom(), leave });
  await vi.advanceTimersByTimeAsync(0);
  expect([leave.mock.calls.length, moved.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0, 0]);
});
