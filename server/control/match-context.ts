import { DoOverError } from "../../shared/errors.js";
import { RESTORE_POINT } from "../../shared/tape/layout.js";
import { opaqueAdapter, type CustomAdapters } from "../graph/classify.js";
import { Journal } from "../graph/journal.js";
import { Slices } from "../graph/slices.js";
import type { EqualTick, HistoryContext } from "../history/context.js";
import { idsIn } from "../rebuild/node-ids.js";
import { Origins } from "../rebuild/origins.js";
import { schemaModel } from "../schema/model.js";
import type { TapeStore } from "../stores/store.js";
import { MatchClock } from "../time/clock.js";
import { newSeed, seedFrom } from "../time/random.js";
import type { Settings } from "./config/options.js";
import { defaultStore } from "./config/store.js";
import { Reporter, defaultLogger } from "./reporter.js";
import type { RunMode } from "./run-mode.js";
import type { Runtime } from "./runtime.js";

/** What a match has for its whole life, whether or not it is being recorded. */
export class MatchContext implements HistoryContext {
  readonly clock: MatchClock;
  readonly slices = new Slices();
  readonly stills = new WeakSet<object>();
  readonly origins: Origins;
  readonly reporter: Reporter;
  store: TapeStore;
  /** Unset until `attach`, because a plugin is made before it is given its room. */
  runtime!: Runtime;
  mode: RunMode = {};
  /** Called once the settings are final and there is a runtime. */
  onAttached: () => void = () => undefined;
  /** Parts of the world that belong to helpers such as `Match`, by name. */
  readonly extras: Record<string, unknown> = {};

  /** `standsStill` says whether match time has stopped. */
  constructor(
    readonly settings: Settings,
    standsStill: () => boolean,
  ) {
    const seed = settings.seed === undefined ? newSeed() : seedFrom(settings.seed);
    const timerOwner = (): object => this.runtime.timerOwner;
    this.clock = new MatchClock(seed, {
      timerOwner,
      standsStill,
      isForeignCall: (callers) => this.runtime.isForeignCall?.(callers) === true,
    });
    this.origins = new Origins({
      settings,
      model: schemaModel,
      custom: this.custom,
      isSecret: this.isSecret,
      target: timerOwner,
      root: () => (this.runtime.beforeCapture?.(), this.newRoot()),
    });
    this.reporter = new Reporter(settings.logger ?? defaultLogger());
    this.store = settings.store ?? defaultStore();
  }

  /** Says, once, where and how the match runs. The runtime is made with the mode's settings in force. */
  attach<Made extends Runtime>(mode: RunMode, makeRuntime: () => Made): Made {
    const { settings = {} } = (this.mode = mode);
    Object.assign(this.settings, settings);
    if (settings.seed !== undefined) this.clock.reseed(seedFrom(settings.seed));
    if (settings.logger) this.reporter.logger = settings.logger;
    if (settings.store) this.store = settings.store;
    const runtime = (this.runtime = makeRuntime());
    this.onAttached();
    return runtime;
  }

  /** Runs a live match in another mode, until the result is called.  */
  runAs(mode: RunMode): () => void {
    const before = { mode: this.mode, settings: { ...this.settings } };
    const keys = Object.keys(mode.settings ?? {}) as (keyof Settings)[];
    this.mode = mode;
    Object.assign(this.settings, mode.settings);
    return () => {
      this.mode = before.mode;
      for (const key of keys) Reflect.set(this.settings, key, before.settings[key]);
    };
  }

  /** Brings the parts of the world that are kept by DoOver up to date. */
  beforeCapture(journal: Journal, whole = true): void {
    if (whole) this.slices.capture(journal);
    this.runtime.beforeCapture?.();
  }

  /** A journal that has read the world as it stands. shared/tape/layout.ts describes the root. */
  beginJournal(equal?: EqualTick): Journal {
    const { settings, origins } = this;
    const root = this.newRoot();
    origins.expectRoot(root);
    const { exclude, include, redact, still } = settings;
    const selection = { exclude, include, redact, still };
    const journal = new Journal(root, {
      ...selection,
      restorePointMs: settings.restorePointMs,
      stills: this.stills,
      model: schemaModel,
      custom: this.custom,
      roleOf: origins.roleOf,
      mark: origins.mark,
      isSecret: this.isSecret,
      onSharedChange: (path) => {
        const message = `${path} is shared with another recording and has changed. It is never rewound: add it to \`exclude\`.`;
        this.reporter.fault(new DoOverError("not_rewound", message), "warn");
      },
    });
    try {
      this.beforeCapture(journal);
      const begin = (): void => origins.beginJournal(root, () => journal.begin(0));
      if (equal && RESTORE_POINT in root) root[RESTORE_POINT] = equal.tick;
      if (equal)
        journal.trackers.withIds(idsIn(equal.world, origins.read(root), equal.firstFreeId), begin);
      else begin();
    } catch (error) {
      journal.trackers.clear();
      throw error;
    }
    return journal;
  }

  private newRoot(): object {
    const { runtime, clock } = this;
    return {
      world: runtime.world,
      slices: this.slices.values,
      match: clock.state,
      extras: this.extras,
      ...(runtime.runtimeState && { room: runtime.runtimeState }),
    };
  }

  private readonly custom: CustomAdapters = (object) =>
    object === this.clock
      ? opaqueAdapter("MatchClock", "DoOver")
      : (this.slices.adapterFor(object) ?? this.runtime.custom?.(object));

  private readonly isSecret = (object: object): boolean => this.runtime.isSecret?.(object) === true;
}
