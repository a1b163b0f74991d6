import { Room } from "@colyseus/core";
import { MemoryTapeStore } from "doover";
import { DoOver, resumeMatch } from "doover/colyseus";
import { expect, test } from "vitest";
import { describeRoom } from "../../../server/colyseus/admin/room-rpc.js";
import { useLiveRooms } from "../../support/live.js";

const create = useLiveRooms();

test("a room annotates from onCreate on, and a resumed match keeps the later values, for referees too", async () => {
  const store = new MemoryTapeStore();
  class Annotated extends Room {
    doover = DoOver.attach(this, { store });
    onCreate() {
      this.doover.annotate({ map: "desert", leader: null });
    }
  }
  const game = await create(Annotated, {}, "annotated");
  await game.join();
  game.doover.annotate({ leader: "ann" });
  await game.doover.mark("goal");
  const { tapeId } = await game.doover.save();
  const next = await create.existing(
    (await resumeMatch("annotated", { store, tape: tapeId })).roomId,
  );
  await next.doover.save();
  const metadata = { map: "desert", leader: "ann" };
  expect(await store.list()).toMatchObject([{ metadata }, { metadata }]);
  next.doover.annotate({ round: 2 });
  const described = await describeRoom(next.room.roomId, true);
  expect(described.metadata).toEqual({ ...metadata, round: 2 });
  expect(described.audit.map(({ command }) => command)).toEqual(["arm", "save", "save"]);
});
