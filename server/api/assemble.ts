import { Annotations } from "../control/annotations.js";
import { CommandRunner } from "../control/command-runner.js";
import type { Settings } from "../control/config/options.js";
import { ControlState } from "../control/control-state.js";
import { MatchContext } from "../control/match-context.js";
import { MatchPort } from "../control/match-port.js";
import { Policies } from "../control/policies/policies.js";
import { RecordingLifecycle } from "../control/recording-lifecycle.js";
import { watchShutdown } from "../control/shutdown.js";
import { Transitions } from "../control/transitions.js";
import { Gateway } from "../gateway/gateway.js";
import { Permissions } from "../gateway/permissions.js";

/** The parts of one match. A runtime is given only `match` and `gateway`. */
export interface MatchParts<Client = unknown> {
  readonly context: MatchContext;
  readonly control: ControlState;
  readonly lifecycle: RecordingLifecycle;
  readonly annotations: Annotations;
  readonly runner: CommandRunner;
  readonly policies: Policies;
  readonly match: MatchPort;
  readonly gateway: Gateway<Client>;
}

/** Makes the parts of a match, and wires them together. `context.attach` then says where it runs. */
export function assemble<Client>(settings: Settings<Client>): MatchParts<Client> {
  const context: MatchContext = new MatchContext(
    settings,
    () => control.frozen || lifecycle.disposing,
  );
  const control: ControlState = new ControlState(context, () => {
    const [redo, unnamedTapeId] = [transitions.redoTarget, lifecycle.unnamedTapeId];
    return { ...(redo && { redo }), ...(unnamedTapeId && { unnamedTapeId }), ...policies.status() };
  });
  const lifecycle: RecordingLifecycle = new RecordingLifecycle(control);
  const transitions: Transitions = new Transitions(control, lifecycle, (caller) =>
    policies.pauses.begin(caller),
  );
  const policies: Policies = new Policies(control, lifecycle, transitions, (work) =>
    runner.enqueue(work),
  );
  const runner = new CommandRunner(control, lifecycle, transitions, policies);
  const match = new MatchPort(control, lifecycle, runner);
  watchShutdown(control);
  const permissions = new Permissions(match, policies, control.tapeIds, settings);
  const annotations = new Annotations(control);
  const gateway = new Gateway(runner, control, policies, permissions, annotations);
  return {
    context,
    control,
    lifecycle,
    annotations,
    runner,
    policies,
    match,
    gateway,
  };
}
