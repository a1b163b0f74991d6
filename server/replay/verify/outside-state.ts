import { parsePath } from "../../../shared/world/path.js";
import { libraryOfObject, type KnownLibrary } from "../../engines/recognize.js";
import { Classifier } from "../../graph/classify.js";
import { schemaModel } from "../../schema/model.js";
import type { Reading } from "../hidden/cells.js";
import type { Subject } from "../hidden/crawler.js";
import { HiddenState } from "../hidden/hidden-state.js";
import type { Inspector } from "../hidden/inspector.js";
import type { CheckedRoom } from "./checked-room.js";
import { SOURCES, type Source, type SourcePositions } from "./nondeterminism-watch.js";
import type { Variable } from "./types.js";

/** Something that a rewind leaves as it is, and that may therefore make a tick run differently. */
export type Suspect = Variable | Source;

/** All of them at one moment. */
export interface Outside {
  reading: Reading;
  sources: SourcePositions;
}

function subjectOf(checked: CheckedRoom): Subject {
  const { room, parts, runtime } = checked.headless;
  const { slices, settings, clock } = parts.context;
  const paths = settings.exclude.flatMap((one) =>
    typeof one === "string" ? [parsePath(one)] : [],
  );
  const custom = (object: object): ReturnType<typeof runtime.custom> =>
    object === clock || object === checked.watch.clock ? "DoOver" : runtime.custom(object);
  return {
    room,
    classifier: new Classifier({ ...settings, exclude: [] }, schemaModel, custom, () => undefined),
    excluded: paths.flatMap((keys) => (keys.length === 1 && keys[0] !== "state" ? keys : [])),
    worldObjects: () =>
      [...(checked.live?.journal.trackers.live ?? [])].map(({ object }) => object),
    isRewound(object) {
      const tracker = checked.live?.journal.trackers.find(object);
      return tracker !== undefined && tracker.adapter.type.kind !== "opaque";
    },
    // A component of bitECS is the library's business, whether or not it has been given its helper.
    isLeftToHelper: (object) => slices.owns(object) || libraryOfObject(object)?.helper === "bitecs",
  };
}

/** What a checked room depends on besides its world: variables, the real clock and chance. */
export class OutsideState {
  readonly hidden: HiddenState;
  /** The variables that a rewind was seen to leave as they were. */
  readonly unrewound = new Set<Variable>();

  constructor(
    private readonly room: CheckedRoom,
    inspector: Inspector,
    onDrawsFromCrypto: (value: object) => void,
  ) {
    this.hidden = new HiddenState(inspector, subjectOf(room), onDrawsFromCrypto);
  }

  /** Those that the game uses, and has not added the helper for. */
  get librariesWithoutHelper(): KnownLibrary[] {
    const { libraries } = this.room.headless.parts.context.slices;
    return [...this.hidden.libraries].filter(({ helper }) => !libraries.has(helper));
  }

  read(): Outside {
    return { reading: this.hidden.read(), sources: this.room.watch.positions };
  }

  changed(before: Outside, after: Outside): Variable[] {
    return [...this.hidden.changes(before.reading, after.reading).keys()];
  }

  /** Given how things were at a tick, and how they are after a rewind to it. */
  suspects(was: Outside, now: Outside): Suspect[] {
    const variables = this.changed(was, now);
    for (const variable of variables) this.unrewound.add(variable);
    const { escapes } = this.room.watch;
    const isUsed = (source: Source): boolean =>
      escapes.some(({ call, inConstructor }) => call === source && !inConstructor);
    return [...variables, ...SOURCES.filter(isUsed)];
  }

  putBack(wanted: Outside, now: Outside, which: (suspect: Suspect) => boolean): void {
    this.hidden.putBack(wanted.reading, now.reading, which);
    for (const source of SOURCES)
      if (which(source)) this.room.watch.move(source, wanted.sources[source]);
  }
}
