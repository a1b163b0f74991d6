import { describe, expect, onTestFinished, test, vi } from "vitest";
import { FileTapeStore } from "../../../server/stores/file.js";
import { MemoryTapeStore } from "../../../server/stores/memory.js";
import { keepTape, listOnly, listTapes } from "../../../server/stores/queries.js";
import { S3TapeStore } from "../../../server/stores/s3.js";
import { queryFromParams, queryToParams } from "../../../shared/tape/query.js";
import { FakeS3 } from "./fake-s3.js";
import { HOUR_MS, START, match, numbersOf } from "./league.js";
import { tempDir } from "./temp.js";
import { saveBytes } from "./writing.js";

/** A store of someone else's. */
function fourMethods(inner = new MemoryTapeStore()) {
  return {
    create: (id) => inner.create(id),
    open: (id) => inner.open(id),
    list: () => inner.list(),
    remove: (id) => inner.remove(id),
  };
}

const BUILT_IN = [
  ["MemoryTapeStore", (options?) => new MemoryTapeStore(options)],
  ["FileTapeStore", (options?) => new FileTapeStore(tempDir(), options)],
  [
    "S3TapeStore",
    (options?) =>
      new S3TapeStore({ bucket: "b", client: new FakeS3(), spoolDir: false, ...options }),
  ],
] as const;

/** Matches 0 to 7, of which 4 has been renamed. */
async function filled<Store>(store: Store) {
  const matches = Array.from({ length: 8 }, (_, n) => match(n, n === 4 ? "the final" : undefined));
  for (const { id, bytes } of matches) await saveBytes(store, id, bytes);
  return { store, ids: matches.map(({ id }) => id) };
}

describe.each([...BUILT_IN, ["a store with four methods", () => fourMethods()] as const])(
  "%s",
  (_, make) => {
    test("a list is narrowed by every condition that is given", async () => {
      const { store, ids } = await filled(make());
      for (const [query, numbers] of [
        [{}, [7, 6, 5, 4, 3, 2, 1, 0]],
        [{ player: "ann" }, [6, 3, 0]],
        [{ player: "ann", roomName: "arena", limit: 1 }, [6]],
        [{ player: "cy" }, []],
        [{ roomId: "r5", name: undefined }, [5]],
        [{ name: " match  4" }, [4]],
        [{ name: "Match" }, []],
        [{ search: "FINAL" }, [4]],
        [{ search: "an" }, [6, 3, 0]],
        [{ ids: [ids[1], "the final", "absent", "../a"] }, [4, 1]],
        [{ ids: [ids[1], ids[6]], before: "the final" }, [1]],
        [{ before: START + 2 * HOUR_MS }, [1, 0]],
        [{ after: new Date(START + 3 * HOUR_MS), before: "2026-03-14 05:00" }, [4, 3]],
        [{ after: "2026-03-14T08:00+02:00" }, [7, 6]],
        [{ after: " 2026-3-14 ", before: "20260315", limit: 1 }, [7]],
        [{ after: "2026-03", before: "2027", limit: 1 }, [7]],
        [{ after: "20260315" }, []],
        [{ after: String(START + 7 * HOUR_MS) }, [7]],
      ] as const) {
        expect(numbersOf(await listTapes(store, query)), JSON.stringify(query)).toEqual(numbers);
      }
      expect(await listOnly(store, [ids[0], "absent"])).toMatchObject([
        { players: ["ann"], spectators: ["cy"] },
      ]);
    });

    test("pages neither repeat nor miss a tape, though tapes come and go between them", async () => {
      const { store } = await filled(make());
      const seen = [];
      for (let before, n = 10; ; n++) {
        const page = await listTapes(store, { before, limit: 2 });
        seen.push(...numbersOf(page));
        if (page.length < 2) break;
        before = page[1].id;
        const { id, bytes } = match(n);
        await saveBytes(store, id, bytes);
        if (before !== "the final") await store.remove(before);
      }
      expect(seen).toEqual([7, 6, 5, 4, 3, 2, 1, 0]);
    });

    test("a limit counts what the caller is shown", async () => {
      const { store } = await filled(make());
      const odd = (tape) => (tape.metadata.n % 2 ? tape : undefined);
      expect(numbersOf(await listTapes(store, { limit: 3 }, odd))).toEqual([7, 5, 3]);
    });

    test.each([
      [{ playr: "ann" }, 'Did you mean "player"?'],
      [{ limit: 0 }, "limit is 0"],
      [{ player: 7 }, "player is 7"],
      [{ after: "last week" }, "such as 2026-03-14"],
      [{ after: "2026-02-31" }, 'after is "2026-02-31"'],
      [{ before: "absent" }, 'before is "absent"'],
      [{ before: new Date(NaN) }, "before is Invalid Date"],
      ["ann", "Give an object"],
    ])("refuses the query %j", async (query, message) => {
      const refusal = { code: "bad_argument", message: expect.stringContaining(message) };
      await expect(listTapes(make(), query as never)).rejects.toMatchObject(refusal);
    });
  },
);

describe.each(BUILT_IN)("%s", (_, make) => {
  test("a kept tape outlasts retention until it is let go", async () => {
    const store = make({ retention: { maxBytes: 1 } });
    const { id, bytes } = match(1);
    const sink = await store.create(id);
    await sink.write(0, bytes);
    await store.keep(id);
    await sink.close();
    await saveBytes(store, "other", bytes);
    await store.prune();
    expect(await store.list()).toMatchObject([{ id, kept: true }]);
    expect([await store.list({ kept: false }), await store.list({ kept: true })]).toMatchObject([
      [],
      [{ id }],
    ]);
    await store.keep(id, false);
    expect(await store.prune()).toEqual([id]);
  });

  test("only a tape that is there can be kept, and removing it ends that", async () => {
    const store = make();
    await expect(store.keep("a")).rejects.toMatchObject({ code: "no_tape" });
    await expect(store.keep("../a")).rejects.toMatchObject({ code: "bad_argument" });
    await saveBytes(store, "a", match(1).bytes);
    await expect(store.keep("a", "no" as never)).rejects.toMatchObject({ code: "bad_argument" });
    await store.keep("a");
    await store.remove("a");
    await saveBytes(store, "a", match(2).bytes);
    expect(numbersOf(await store.list({ kept: false }))).toEqual([2]);
  });

  test("a tape that is kept during a retention pass is spared", async () => {
    const retention = { maxBytes: Infinity };
    const { store, ids } = await filled(make({ retention }));
    await store.prune();
    retention.maxBytes = 1;
    const remove = store.remove.bind(store);
    store.remove = async (id) => (await store.keep(ids[7]), remove(id));
    await store.prune();
    expect(numbersOf(await store.list())).toEqual([7]);
  });

  test("changing a listed summary changes no later list", async () => {
    const { store } = await filled(make());
    const [first] = await store.list();
    first.players.pop();
    Object.assign(first.metadata, { n: -1 });
    expect((await store.list())[0]).toMatchObject({ players: ["bo"], metadata: { n: 7 } });
  });
});

test("a deletion that never ends fails one keep, and not the next", async () => {
  const { store, ids } = await filled(new MemoryTapeStore());
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  void store.catalog.deleting(ids[0], () => new Promise(() => undefined));
  const first = store.keep(ids[0]).catch(({ code }) => code);
  await vi.advanceTimersByTimeAsync(11_000);
  expect([await first, await store.keep(ids[0])]).toEqual(["store_failed", undefined]);
});

test("a store with no keep says so", async () => {
  await expect(keepTape(fourMethods(), "a", true)).rejects.toMatchObject({ code: "unsupported" });
});

test("a subclass's own list is the one that is searched", async () => {
  class DuelsOnly extends MemoryTapeStore {
    override list() {
      return super.list({ roomName: "duel" });
    }
  }
  const { store } = await filled(new DuelsOnly());
  expect(numbersOf(await listTapes(store, { player: "ann" }))).toEqual([3]);
});

test("a query passes through a URL, among other parameters", () => {
  const query = { search: "a & b", kept: false, ids: ["x", "y"], limit: 5, before: "the final" };
  const params = new URLSearchParams(`token=1&player=&${queryToParams(query)}`);
  expect(queryFromParams(params)).toEqual(query);
});
