import { Delayed, type Client, type Room } from "@colyseus/core";
import type { SentMessage } from "../../shared/playback/messages.js";
import type { Command, Warning } from "../../shared/protocol.js";
import type { World } from "../../shared/world/node.js";
import { CallbackRunner } from "../control/callback-runner.js";
import type { Member } from "../control/caller.js";
import type { RoomSettings } from "../control/config/options.js";
import type { MatchPort } from "../control/match-port.js";
import type { Ask } from "../control/run-mode.js";
import type { Runtime } from "../control/runtime.js";
import type { Gateway } from "../gateway/gateway.js";
import { opaqueAdapter } from "../graph/classify.js";
import { classReason } from "../graph/opaque.js";
import type { Substitute, Write } from "../graph/restore.js";
import type { Adapter } from "../graph/tracker.js";
import type { StandIns } from "../rebuild/stand-ins.js";
import { flushMicrotasks } from "../scheduling/flush-microtasks.js";
import type { Awaitable } from "../scheduling/task.js";
import { schemaModel } from "../schema/model.js";
import { StateSync } from "../schema/state-sync.js";
import type { Grants } from "../schema/views.js";
import { serveAdminCalls } from "./admin/room-rpc.js";
import type { RoomDriver } from "./driver/room-driver.js";
import { recordingAsk } from "./inputs/external-calls.js";
import { InputLog } from "./inputs/log.js";
import { isAuthObject } from "./players/auth-redaction.js";
import { Connections } from "./players/connections.js";
import { presentIn } from "./players/recorded-players.js";
import { readClients, writeClients, type Seat } from "./players/seats.js";
import { RECONNECTION, TapeStandIns } from "./players/tape-stand-ins.js";
import { isCrash, watchTimers } from "./room/crashes.js";
import { isCreatingRoom, isPlatformCall } from "./room/foreign-calls.js";
import { wrapLifecycle } from "./room/lifecycle-hooks.js";
import { MessageRouter } from "./room/message-router.js";
import { RoomClock, type ClockRuntimeState } from "./room/room-clock.js";
import { RoomListing, type ListingState } from "./room/room-listing.js";
import { RoomWorld, isTimer, roomWorldAdapter, timerAdapter } from "./room/room-world.js";
import { SentMessages } from "./room/sent-messages.js";
import { StepLoop, type LoopSetting } from "./room/step-loop.js";
import { RestorePublisher } from "./sync/restore-publisher.js";
import { checkSerializer, newView, schemaClassesOf } from "./sync/serializer.js";
import { describeWire } from "./watch/describe-wire.js";
import { serveHead } from "./watch/match-head.js";

/** The room's own part of the recorded root. docs/tape-format.md describes it. */
interface RoomRuntimeState extends ClockRuntimeState {
  loop: LoopSetting | undefined;
  readonly seats: Map<string, Seat>;
  readonly grants: Grants;
  /** Only with `rewindListing`. */
  listing?: ListingState;
}

/** Runs a match in one Colyseus room: makes the parts that wrap the room, and wires them together. */
export class RoomRuntime implements Runtime {
  readonly timerOwner: Room;
  readonly world: RoomWorld;
  readonly runtimeState: RoomRuntimeState = {
    timers: [],
    clockZeroMs: 0,
    loop: undefined,
    seats: new Map(),
    grants: new Map(),
  };

  readonly callbacks: CallbackRunner;
  readonly loop: StepLoop;
  readonly connections: Connections;
  readonly clock: RoomClock;
  readonly log: InputLog;
  readonly ask: Ask;
  /** Only with `rewindListing`. */
  readonly listing: RoomListing | undefined;

  private readonly publisher: RestorePublisher;
  private readonly standIns: TapeStandIns;
  private readonly messages: SentMessages;

  /** Set during a commit that renames seats, or runs hooks again. */
  private resumePatches: (() => void) | undefined;
  private isCreated = false;

  constructor(
    readonly driver: RoomDriver,
    private readonly match: MatchPort,
    gateway: Gateway<Client>,
    settings: RoomSettings<Client>,
    list: () => () => void,
  ) {
    const { runtimeState } = this;
    const { mode } = match;
    const room = (this.timerOwner = driver.room);
    const globals = settings.captureGlobals ? match.clock : mode.globals;
    const callbacks = (this.callbacks = new CallbackRunner(match, globals, (error) => {
      if (isCrash(error) && !this.replaying) match.recordCrash(error);
    }));
    const log = (this.log = new InputLog(room, match, settings.recordInputs, settings.redact));
    const ask = recordingAsk(match, callbacks, log);
    this.ask = (name, work) => (match.mode.ask ? match.mode.ask(name, work, ask) : ask(name, work));
    this.clock = new RoomClock(room, match, runtimeState);
    this.loop = new StepLoop(driver, match, callbacks, this.clock, runtimeState, log);
    const { seats } = runtimeState;
    this.messages = new SentMessages(room, match, () => this.connections.roster, settings);
    this.connections = new Connections({
      driver,
      match,
      callbacks,
      gateway,
      seats,
      identify: settings.identify,
      messages: this.messages,
      installLoop: () => this.loop.install(),
      suspendPatches: () => this.suspendPatches(),
      log,
    });
    if (settings.rewindListing) this.listing = new RoomListing(driver, runtimeState);
    driver.prediction?.record(match, callbacks, this.connections.roster, log);
    watchTimers(room, callbacks.onThrow);
    const sync = new StateSync(runtimeState.grants, runtimeState.seats);
    const publisher = (this.publisher = new RestorePublisher(room, sync));
    const { roster } = this.connections;
    this.standIns = new TapeStandIns(roster, (iterable) => newView(room, iterable));
    this.world = new RoomWorld(driver);
    const router = new MessageRouter(driver, {
      match,
      gateway,
      callbacks,
      publisher,
      roster,
      log,
      allowWhileFrozen: settings.allowWhileFrozen,
      heldInputs: settings.heldInputs,
    });
    const onCreated = (): void => {
      this.isCreated = true;
      this.world.noteFirstFields();
    };
    wrapLifecycle(room, { match, callbacks, log, settings, onCreated, list });
    serveAdminCalls(room, gateway.admin);
    serveHead(room, match);
    match.reporter.on("rewindCancelled", () => {
      this.afterRewind();
      // Someone may have come or gone while the head could not be restored.
      void this.connections.reseater.reconcile();
    });
    match.reporter.on("resumed", () => {
      this.connections.reseater.resumed();
      if (!match.closing) router.deliverHeldInputs();
    });
  }

  get replaying(): boolean {
    return this.connections.repeated.answer !== undefined;
  }

  get isTakenBack(): boolean {
    return this.connections.repeated.isRejoining;
  }

  members(): Iterable<Member> {
    return this.connections.roster.values();
  }

  isForeignCall(callers: NodeJS.CallSite[]): boolean {
    return isPlatformCall(callers) || (this.isCreated && isCreatingRoom(callers));
  }

  onGameCommand({ name }: Command): void {
    this.callbacks.onCommand(name);
    this.connections.repeated.onCommand();
  }

  readonly custom = (object: object): Adapter | string | undefined => {
    if (object === this.world) return roomWorldAdapter;
    if (isTimer(object)) return timerAdapter;
    if (this.connections.reconnections.has(object)) return RECONNECTION;
    if (Object.hasOwn(object, "sessionId") && classReason(object, schemaModel) === "Client")
      return opaqueAdapter("Client", "Client", { session: (object as Client).sessionId });
    return this.driver.prediction?.reasonToSkip(object);
  };

  describe(): ReturnType<Runtime["describe"]> {
    const { timerOwner: room } = this;
    this.driver.check();
    checkSerializer(room);
    const setup = this.log.setup(
      (clean) => presentIn(room, this.connections.roster, clean),
      this.runtimeState.loop,
    );
    return {
      kind: "room",
      roomId: room.roomId,
      roomName: room.roomName,
      setup,
      ...(this.messages.enabled && { messages: true }),
      wire: describeWire(room),
    };
  }

  players(): string[] {
    return [...this.connections.roster.values()].map((presence) => presence.identity);
  }

  readonly isSecret = isAuthObject;

  substituteFor(
    world: World,
    { isTape, isCommit }: { isTape: boolean; isCommit: boolean },
  ): Substitute | undefined {
    const { reseater } = this.connections;
    // A tape's seats are renamed as its world is rebuilt.
    const renames = isTape ? [] : reseater.renamesAt(world);
    if (!isCommit) return reseater.substituteToShow(renames);
    // The new take begins with that tick as it was, and its first change is the renaming. Clients see neither.
    if (renames.length > 0) {
      this.resumePatches ??= this.publisher.suspendPatches();
      void flushMicrotasks().then(() => this.endSuspension());
    }
    return reseater.substitute();
  }

  warningsAt(world: World, { isTape }: { isTape: boolean }): Warning[] {
    return isTape ? [] : this.connections.reseater.warningsAt(world);
  }

  beforeTick(): void {
    this.messages.flush();
  }

  beforeCapture(): void {
    this.clock.beforeCapture();
    this.listing?.beforeCapture();
    readClients(this.runtimeState.seats, this.connections.roster, this.connections.clientFields);
    this.publisher.readViews();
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
        this.listing?.afterRestore();
        writeClients(seats, this.connections.roster);
      }
    });
  }

  deliver(message: SentMessage): void {
    this.messages.deliver(message);
  }

  suspendPatches(): () => void {
    return this.publisher.suspendPatches();
  }

  committed(): Awaitable<void> {
    this.publisher.committed();
    this.loop.install();
    this.afterRewind();
    this.clock.reportSpentAwaits();
    this.listing?.committed().catch((error: unknown) => this.match.reporter.fault(error));
    // Schema 3 and 4 send a broken patch if a hook gives a view to a client that has the state already.
    if (!this.connections.reseater.isUpToDate())
      this.resumePatches ??= this.publisher.suspendPatches();
    try {
      return this.connections.reseater.committed();
    } finally {
      this.endSuspension();
    }
  }

  /** The match has been resumed from its tape, with nobody here yet. */
  afterResume(): void {
    this.publisher.committed();
    this.afterRewind();
    void this.connections.reseater.waitForEveryone();
  }

  private endSuspension(): void {
    const { resumePatches } = this;
    this.resumePatches = undefined;
    resumePatches?.();
  }

  standInsFor(world: World, { keepsSessions }: { keepsSessions: boolean }): StandIns {
    const { timerOwner: room } = this;
    return this.standIns.standInsFor(
      world,
      new Map<string, unknown>([
        ["Room", room],
        ["Clock", room.clock],
      ]),
      keepsSessions,
    );
  }

  classes(): object[] {
    return [...schemaClassesOf(this.timerOwner), Delayed];
  }

  /** Players have been looking at a still world, so that is all that lag compensation may rewind to. */
  afterRewind(): void {
    if (this.driver.prediction?.resetLag()) this.log.note("lagReset");
    this.standIns.forget();
  }
}
