import { expect, test } from "vitest";
import { NodeDiffer } from "../../../shared/playback/node-differ.js";
import { finish } from "../../../shared/steps.js";
import { readStreamsNow } from "../../../shared/timeline/blocks.js";
import { SegmentBuilder } from "../../../shared/timeline/builder.js";
import { Cursor } from "../../../shared/timeline/cursor.js";
import { Segment } from "../../../shared/timeline/segment.js";
import { Timeline, type Part } from "../../../shared/timeline/timeline.js";
import { seeded } from "../../support/random.js";

const TICKS = 120;
const type = { kind: "map", name: "Map" } as const;

/** A map whose keys come and go, with spells in which only a number changes. */
function versionsOfMap(seed: number) {
  const random = seeded(seed);
  const map = new Map<string, number | string>([["score", 0]]);
  return Array.from({ length: TICKS + 1 }, (_, tick) => {
    if (tick % 20 < 12) map.set(`key ${tick}`, "new");
    if (tick % 20 < 12 && map.size > 5) map.delete(random.pick([...map.keys()].slice(1)));
    if (random.chance(0.7)) map.set("score", random.next());
    return { type, keys: [...map.keys()], values: [...map.values()] };
  });
}

function recorded(versions: ReturnType<typeof versionsOfMap>) {
  const [differ, keyframe, segment] = [
    new NodeDiffer(),
    new SegmentBuilder(),
    new SegmentBuilder(),
  ];
  differ.create(keyframe, 0, versions[0]);
  for (segment.tick = 1; segment.tick <= TICKS; segment.tick++)
    differ.change(segment, 0, versions[segment.tick - 1], versions[segment.tick]);
  const timeline = new Timeline<Part & { segment: Segment }>();
  for (const [kind, builder, toTick] of [
    ["keyframe", keyframe, 0],
    ["segment", segment, TICKS],
  ] as const) {
    const { bytes } = finish(builder.seal({ deltasMs: Array(toTick).fill(1), checksums: [] }));
    const extent = { kind, take: 1, fromTick: 0, toTick, fromMs: 0, toMs: toTick, empty: false };
    timeline.add({ ...extent, segment: new Segment(readStreamsNow(bytes, 2)) });
  }
  return timeline;
}

test.each([1, 2, 3])(
  "S14: a map that changes at every tick is the same in play as after a seek (seed %i)",
  (seed) => {
    const random = seeded(seed);
    const versions = versionsOfMap(seed);
    const cursor = new Cursor(recorded(versions));
    const ticks = [...versions.keys(), ...versions.map(() => random.below(TICKS + 1))];
    // Compared at the end, since a later move must not change a node that was given out.
    const nodes = ticks.map((tick) => {
      cursor.seek(tick, (part) => part.segment);
      return cursor.world.get(0);
    });
    expect(nodes).toEqual(ticks.map((tick) => versions[tick]));
  },
);
