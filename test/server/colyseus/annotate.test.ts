import { Room } from "@colyseus/core";
import { MemoryTapeStore } from "doover";
import { DoOver, resumeMatch } from "doover/colyseus";
import { expect, test } from "vitest";
import { useLiveRooms } from "../../support/live.js";

const create = useLiveRooms();

test("a room annotates from onCreate on, and a resumed match keeps the later values", async () => {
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
  const { tapeId } = await game.doover.save();
  const next = await create.existing(
    (await resumeMatch("annotated", { store, tape: tapeId })).roomId,
  );
  await next.doover.save();
  const metadata = { map: "desert", leader: "ann" };
  expect(await store.list()).toMatchObject([{ metadata }, { metadata }]);
});
