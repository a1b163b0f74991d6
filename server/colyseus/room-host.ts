import { Delayed, Rewind, type Client, type Room } from "@colyseus/core";
import {
  ArraySchema,
  CollectionSchema,
  MapSchema,
  SetSchema,
  StreamSchema,
} from "@colyseus/schema";
import type { World } from "../../shared/world/node.js";
import type { Controller } from "../control/command-runner.js";
import { Gateway } from "../gateway/gateway.js";
import type { Host } from "../control/host.js";
import type { RoomSettings } from "../control/config/options.js";
import type { Maybe } from "../scheduling/task.js";
import { opaqueAdapter } from "../graph/classify.js";
import {
  checkRoom,
  clientInternals,
  dropLagHistory,
  internalsOf,
  type LagCompensation,
} from "../schema/v5/internals.js";
import { classReason } from "../graph/opaque.js";
import type { Casting } from "../rebuild/rebuilder.js";
import type { Write } from "../graph/restore.js";
import type { Adapter } from "../graph/tracker.js";
import { isAuthObject } from "./players/auth-redaction.js";
import { Caster, RECONNECTION } from "./players/seat-matcher.js";
import { Connections } from "./players/connections.js";
import { isCrash, recordCrashes, watchTimers } from "./room/crashes.js";
import { recordingAsk, type Ask } from "./inputs/external-calls.js";
import { Inbox } from "./room/message-router.js";
import { InputLog } from "./inputs/log.js";
import { InputTaps, compensatesLag } from "./v0.18/prediction.js";
import { Loop, type LoopSetting } from "./room/step-loop.js";
import { Publisher } from "./sync/restore-publisher.js";
import { RoomClock, type ClockMachinery } from "./room/room-clock.js";
import { RoomWorld, isTimer, roomWorldAdapter, timerAdapter } from "./room/room-world.js";
import { currentClient, readClients, writeClients, type Seat } from "./players/seats.js";
import { Turns } from "../control/callback-runner.js";
import { Views, type Grants } from "../schema/v5/view-grants.js";
import { wrap, type Method } from "./wrap.js";

/** The room's own part of the recorded root. docs/tape-format.md describes it. */
interface Machinery extends ClockMachinery {
  loop: LoopSetting | undefined;
  readonly seats: Map<string, Seat>;
  readonly grants: Grants;
}

/** Fits the controller to one Colyseus room. */
export class RoomHost implements Host {
  readonly world: RoomWorld;
  readonly machinery: Machinery = {
    timers: [],
    clockZeroMs: 0,
    loop: undefined,
    seats: new Map(),
    grants: new Map(),
  };
  readonly gateway: Gateway<Client>;
  readonly turns: Turns;
  readonly loop: Loop;
  readonly connections: Connections;
  readonly clock: RoomClock;
  readonly log: InputLog;
  /** A replay or a check takes these two over. */
  ask: Ask;
  onCrash: (error: unknown) => void;
  private readonly views: Views;
  private readonly publisher: Publisher;
  private readonly caster: Caster;

  constructor(
    readonly target: Room,
    controller: Controller,
    settings: RoomSettings<Client>,
  ) {
    const { machinery } = this;
    const { core } = controller;
    const room = target;
    const gateway = (this.gateway = new Gateway(controller, settings));
    const globals = settings.captureGlobals ? core.clock : undefined;
    const turns = (this.turns = new Turns(controller, globals));
    const log = (this.log = new InputLog(room, controller, settings.recordInputs));
    this.ask = recordingAsk(controller, turns, log);
    this.clock = new RoomClock(room, core, machinery);
    this.loop = new Loop(room, controller, turns, this.clock, machinery, log);
    this.connections = new Connections(
      room,
      controller,
      turns,
      gateway,
      machinery.seats,
      settings.identify,
      log,
    );
    const taps = new InputTaps(room, controller, turns, this.connections.roster, log);
    wrap<Method>(
      room,
      "onJoin",
      (join) =>
        (...args) => (taps.attach(), join(...args)),
    );
    turns.onThrow = (error) => {
      if (isCrash(error) && !this.connections.replaying) this.onCrash(error);
    };
    this.onCrash = recordCrashes(controller);
    watchTimers(room, turns.onThrow);
    this.views = new Views(machinery.grants, machinery.seats);
    const publisher = (this.publisher = new Publisher(room, this.views));
    const { roster } = this.connections;
    this.caster = new Caster(roster);
    this.world = new RoomWorld(room);
    new Inbox(room, {
      controller,
      gateway,
      turns,
      publisher,
      roster,
      log,
      allowWhileFrozen: settings.allowWhileFrozen,
    });
    controller.machine.replaying = () => this.connections.replaying;
    controller.onGameCommand = ({ name }) => {
      turns.onCommand(name);
      this.connections.onCommand();
    };
    core.clock.standsStill = () => controller.machine.frozen || controller.lifecycle.disposing;
    core.reporter.on("rewindCancelled", () => {
      this.afterRewind();
      // Someone may have come or gone while the head could not be restored.
      void this.connections.reconcile();
    });
  }

  readonly custom = (object: object): Adapter | string | undefined => {
    if (object === this.world) return roomWorldAdapter;
    if (isTimer(object)) return timerAdapter;
    if (this.connections.reconnections.has(object)) return RECONNECTION;
    if (Object.hasOwn(object, "sessionId") && classReason(object) === "Client")
      return opaqueAdapter("Client", "Client", { session: (object as Client).sessionId });
    const inputs = internalsOf(this.target)._inputController;
    if (!inputs) return undefined;
    if (object === inputs.api) return "Inputs";
    // Inputs are sent as changes to this object, so rewinding it would corrupt those that follow.
    return this.target.clients.some((client) => clientInternals(client)._input === object)
      ? "Input"
      : undefined;
  };

  describe(): ReturnType<Host["describe"]> {
    const { target: room } = this;
    checkRoom(room);
    const setup = this.log.setup(this.connections.roster, this.machinery.loop);
    return { kind: "room", roomId: room.roomId, roomName: room.roomName, setup };
  }

  players(): string[] {
    return [...this.connections.roster.values()].map((presence) => presence.identity);
  }

  readonly isSecret = isAuthObject;
  readonly successorOf = currentClient;

  beforeCapture(): void {
    const encoder = internalsOf(this.target)._serializer.encoder;
    this.clock.beforeCapture();
    readClients(this.machinery.seats, this.connections.roster);
    if (encoder?.root.types.hasFilters) this.views.read(encoder.state);
  }

  restore(writes: readonly Write[], write: () => void): void {
    const { seats, grants } = this.machinery;
    const ours = new Set<unknown>([seats, grants, ...seats.values()]);
    const changesSight = ({ binding: { object }, from, to }: Write): boolean =>
      ours.has(object) || (object === this.world && from.values[0] !== to.values[0]);
    this.publisher.restore(writes, !writes.some(changesSight), () => {
      try {
        write();
      } finally {
        this.clock.afterRestore();
        writeClients(seats, this.connections.roster);
      }
    });
  }

  hold(): () => void {
    return this.publisher.hold();
  }

  committed(): Maybe<void> {
    this.loop.install();
    this.afterRewind();
    this.clock.reportSpentAwaits();
    return this.connections.reconcile();
  }

  cast(world: World): Casting {
    const { target: room } = this;
    return this.caster.cast(
      world,
      new Map<string, unknown>([
        ["Room", room],
        ["Clock", room.clock],
      ]),
    );
  }

  classes(): object[] {
    const schemas = internalsOf(this.target)._serializer.encoder?.root.types.schemas.keys() ?? [];
    return [...schemas, MapSchema, ArraySchema, SetSchema, CollectionSchema, StreamSchema, Delayed];
  }

  /** Players have been looking at a still world, so that is all that lag compensation may rewind to. */
  afterRewind(): void {
    if (compensatesLag(this.target)) this.log.note("lagReset");
    const lag = Rewind.get(this.target) as unknown as LagCompensation;
    for (const group of lag.groups) for (const entity of group.entities()) dropLagHistory(entity);
    lag.record(this.target.clock.elapsedTime);
    this.caster.forget();
  }
}
