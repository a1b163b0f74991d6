import type { Room } from "@colyseus/core";
import { wrap, type Method } from "../../colyseus/driver/wrap.js";
import { costliestPaths } from "../../graph/diagnostics.js";
import type { RoomClass } from "../headless/sandbox.js";
import { Inspector } from "../hidden/inspector.js";
import { CheckedRoom } from "./checked-room.js";
import { fieldsThatVary } from "./constructed-fields.js";
import type { SourcePositions } from "./nondeterminism-watch.js";
import { OutsideState } from "./outside-state.js";
import type { SharedObjects } from "./shared-objects.js";
import type { Evidence, VerifySettings } from "./types.js";
import { RewindVerifier } from "./verifier.js";

/** What changes how a room is listed. Colyseus itself locks and unlocks one as it fills and empties. */
const LISTING_METHODS = ["lock", "unlock", "setPrivate", "setMetadata", "setMatchmaking"];

/**
 * Plays a second room with no rewinds, to see what it shares with the first. It goes second, or it
 * would use up what changes only once, such as a module's list of coins, before the check had looked.
 */
async function playTwin(twin: CheckedRoom, ticks: number, shared: SharedObjects): Promise<void> {
  try {
    await twin.create();
    await twin.seat();
    for (let tick = 1; twin.live; tick++) {
      shared.findIn(twin.live.journal);
      if (tick > ticks || twin.isBroken) break;
      await twin.play(tick, false);
    }
  } finally {
    await twin.dispose();
  }
}

/** Gives whether the game has changed its listing since its first tick. */
function watchListing(room: CheckedRoom): () => boolean {
  const { headless } = room;
  let changed = false;
  for (const name of LISTING_METHODS.filter((one) => one in headless.room)) {
    wrap<Method>(headless.room, name, (method) => (...args) => {
      changed ||= room.tick > 0 && headless.runtime.callbacks.running;
      return method(...args);
    });
  }
  return () => changed;
}

async function examine<R extends Room>(
  Class: RoomClass<R>,
  settings: VerifySettings<R>,
  inspector: Inspector,
  twin: boolean,
): Promise<Evidence> {
  let listen!: (draws: object) => void;
  let answers!: SourcePositions;
  let room: CheckedRoom<R> | undefined = undefined;
  room = new CheckedRoom(Class, settings, (watch) => {
    listen = watch.listenToNode(inspector, (clock) => clock === room?.headless.parts.context.clock);
    answers = watch.positions;
  });
  const { headless, watch } = room;
  const outside = new OutsideState(room, inspector, listen);
  const verifier = new RewindVerifier(room, outside, settings);
  const changesListing = watchListing(room);
  let evidence: Evidence;
  try {
    await verifier.run();
    const { ticks, difference, causes, unexplained, shared, inventory } = verifier;
    // The rewinds that it adds to those that were asked for are not counted, unless it got no further.
    const rewinds = verifier.rewinds || Number(typeof difference?.rewoundTo === "number");
    const { threw, failure, options, live } = room;
    const variables = [...outside.unrewound];
    for (const variable of variables) variable.madeDifference = causes.has(variable);
    evidence = {
      findings: {
        ...{ ticks, rewinds, difference, threw, variables },
        escapes: watch.escapes.map((escape) => ({ ...escape })),
        shared: [],
        warnings: [...room.warnings, ...[outside.hidden.shortfall ?? []].flat()],
        ...inventory.lists(headless.parts.context.settings.exclude),
        cost: {
          ...room.meter.cost,
          tickMs: headless.runtime.callbacks.stepping ? headless.time.stepMs : null,
          objects: live?.journal.trackers.live.size ?? 0,
          costliestPaths: live ? costliestPaths(live.journal) : [],
        },
      },
      ...{ failure, causes, unexplained, options },
      libraries: outside.librariesWithoutHelper,
      changesListing: changesListing(),
      varyingFields: [],
    };
    if (twin) await playTwin(new CheckedRoom(Class, settings), settings.ticks, shared);
    evidence.findings.shared = [...shared.paths];
  } finally {
    await room.dispose();
  }
  if (verifier.firstWorld && evidence.findings.escapes.some((one) => one.inConstructor))
    evidence.varyingFields = fieldsThatVary(Class, settings, answers, verifier.firstWorld);
  return evidence;
}

/** With `twin`, another room of the class plays while the first is alive, to show what the two share. */
export async function check<R extends Room>(
  Class: RoomClass<R>,
  settings: VerifySettings<R>,
  twin: boolean,
): Promise<Evidence> {
  const inspector = new Inspector();
  try {
    return await examine(Class, settings, inspector, twin);
  } finally {
    inspector.close();
  }
}
