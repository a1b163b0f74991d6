import { Delayed, Rewind, type Client, type Room } from "@colyseus/core";
import {
  ArraySchema,
  CollectionSchema,
  MapSchema,
  SetSchema,
  StreamSchema,
} from "@colyseus/schema";
import type { World } from "../../shared/world/node.js";
import type { CommandRunner } from "../control/command-runner.js";
import { Gateway } from "../gateway/gateway.js";
import type { Runtime } from "../control/runtime.js";
import type { RoomSettings } from "../control/config/options.js";
import type { Awaitable } from "../scheduling/task.js";
import { opaqueAdapter } from "../graph/classify.js";
import {
  checkRoom,
  clientInternals,
  dropLagHistory,
  internalsOf,
  type LagCompensation,
} from "../schema/v5/internals.js";
import { classReason } from "../graph/opaque.js";
import type { StandIns } from "../rebuild/rebuilder.js";
import type { Write } from "../graph/restore.js";
import type { Adapter } from "../graph/tracker.js";
import { isAuthObject } from "./players/auth-redaction.js";
import { SeatMatcher, RECONNECTION } from "./players/seat-matcher.js";
import { Connections } from "./players/connections.js";
import { isCrash, recordCrashes, watchTimers } from "./room/crashes.js";
import { recordingAsk, type Ask } from "./inputs/external-calls.js";
import { MessageRouter } from "./room/message-router.js";
import { InputLog } from "./inputs/log.js";
import { PredictionLog, compensatesLag } from "./v0.18/prediction.js";
import { StepLoop, type LoopSetting } from "./room/step-loop.js";
import { RestorePublisher } from "./sync/restore-publisher.js";
import { RoomClock, type ClockRuntimeState } from "./room/room-clock.js";
import { RoomWorld, isTimer, roomWorldAdapter, timerAdapter } from "./room/room-world.js";
import { currentClient, readClients, writeClients, type Seat } from "./players/seats.js";
import { CallbackRunner } from "../control/callback-runner.js";
import { ViewGrants, type Grants } from "../schema/v5/view-grants.js";
import { wrap, type Method } from "./wrap.js";

/** The room's own part of the recorded root. docs/tape-format.md describes it. */
interface RoomRuntimeState extends ClockRuntimeState {
  loop: LoopSetting | undefined;
  readonly seats: Map<string, Seat>;
  readonly grants: Grants;
}

/** Fits the controller to one Colyseus room. */
export class RoomRuntime implements Runtime {
  readonly world: RoomWorld;
  readonly runtimeState: RoomRuntimeState = {
    timers: [],
    clockZeroMs: 0,
    loop: undefined,
    seats: new Map(),
    grants: new Map(),
  };
  readonly gateway: Gateway<Client>;
  readonly callbacks: CallbackRunner;
  readonly loop: StepLoop;
  readonly connections: Connections;
  readonly clock: RoomClock;
  readonly log: InputLog;
  /** A replay or a check takes these two over. */
  ask: Ask;
  onCrash: (error: unknown) => void;
  private readonly views: ViewGrants;
  private readonly publisher: RestorePublisher;
  private readonly seatMatcher: SeatMatcher;

  constructor(
    readonly timerOwner: Room,
    controller: CommandRunner,
    settings: RoomSettings<Client>,
  ) {
    const { runtimeState } = this;
    const { context } = controller;
    const room = timerOwner;
    const gateway = (this.gateway = new Gateway(controller, settings));
    const globals = settings.captureGlobals ? context.clock : undefined;
    const callbacks = (this.callbacks = new CallbackRunner(controller, globals));
    const log = (this.log = new InputLog(room, controller, settings.recordInputs));
    this.ask = recordingAsk(controller, callbacks, log);
    this.clock = new RoomClock(room, context, runtimeState);
    this.loop = new StepLoop(room, controller, callbacks, this.clock, runtimeState, log);
    this.connections = new Connections(
      room,
      controller,
      callbacks,
      gateway,
      runtimeState.seats,
      settings.identify,
      log,
    );
    const taps = new PredictionLog(room, controller, callbacks, this.connections.roster, log);
    wrap<Method>(
      room,
      "onJoin",
      (join) =>
        (...args) => (taps.attach(), join(...args)),
    );
    callbacks.onThrow = (error) => {
      if (isCrash(error) && !this.connections.replaying) this.onCrash(error);
    };
    this.onCrash = recordCrashes(controller);
    watchTimers(room, callbacks.onThrow);
    this.views = new ViewGrants(runtimeState.grants, runtimeState.seats);
    const publisher = (this.publisher = new RestorePublisher(room, this.views));
    const { roster } = this.connections;
    this.seatMatcher = new SeatMatcher(roster);
    this.world = new RoomWorld(room);
    new MessageRouter(room, {
      controller,
      gateway,
      callbacks,
      publisher,
      roster,
      log,
      allowWhileFrozen: settings.allowWhileFrozen,
    });
    controller.control.replaying = () => this.connections.replaying;
    controller.onGameCommand = ({ name }) => {
      callbacks.onCommand(name);
      this.connections.onCommand();
    };
    context.clock.standsStill = () => controller.control.frozen || controller.lifecycle.disposing;
    context.reporter.on("rewindCancelled", () => {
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
    const inputs = internalsOf(this.timerOwner)._inputController;
    if (!inputs) return undefined;
    if (object === inputs.api) return "Inputs";
    // Inputs are sent as changes to this object, so rewinding it would corrupt those that follow.
    return this.timerOwner.clients.some((client) => clientInternals(client)._input === object)
      ? "Input"
      : undefined;
  };

  describe(): ReturnType<Runtime["describe"]> {
    const { timerOwner: room } = this;
    checkRoom(room);
    const setup = this.log.setup(this.connections.roster, this.runtimeState.loop);
    return { kind: "room", roomId: room.roomId, roomName: room.roomName, setup };
  }

  players(): string[] {
    return [...this.connections.roster.values()].map((presence) => presence.identity);
  }

  readonly isSecret = isAuthObject;
  readonly successorOf = currentClient;

  beforeCapture(): void {
    const encoder = internalsOf(this.timerOwner)._serializer.encoder;
    this.clock.beforeCapture();
    readClients(this.runtimeState.seats, this.connections.roster);
    if (encoder?.root.types.hasFilters) this.views.read(encoder.state);
  }

  restore(writes: readonly Write[], write: () => void): void {
    const { seats, grants } = this.runtimeState;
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

  suspendPatches(): () => void {
    return this.publisher.suspendPatches();
  }

  committed(): Awaitable<void> {
    this.loop.install();
    this.afterRewind();
    this.clock.reportSpentAwaits();
    return this.connections.reconcile();
  }

  standInsFor(world: World): StandIns {
    const { timerOwner: room } = this;
    return this.seatMatcher.standInsFor(
      world,
      new Map<string, unknown>([
        ["Room", room],
        ["Clock", room.clock],
      ]),
    );
  }

  classes(): object[] {
    const schemas =
      internalsOf(this.timerOwner)._serializer.encoder?.root.types.schemas.keys() ?? [];
    return [...schemas, MapSchema, ArraySchema, SetSchema, CollectionSchema, StreamSchema, Delayed];
  }

  /** Players have been looking at a still world, so that is all that lag compensation may rewind to. */
  afterRewind(): void {
    if (compensatesLag(this.timerOwner)) this.log.note("lagReset");
    const lag = Rewind.get(this.timerOwner) as unknown as LagCompensation;
    for (const group of lag.groups) for (const entity of group.entities()) dropLagHistory(entity);
    lag.record(this.timerOwner.clock.elapsedTime);
    this.seatMatcher.forget();
  }
}
