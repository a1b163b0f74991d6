import { limits } from "../../../shared/limits.js";
import type { Call } from "../../../shared/protocol.js";
import { formatTime } from "../../../shared/time.js";
import { make, type ControlFactory } from "./control-factory.js";
import { quote, textField, toggleRow, type Toggle } from "./form-controls.js";
import type { View } from "./view.js";

/** A button, and the row that it opens, for calling a referee. Whoever may commit has no need of one. */
export function calling(factory: ControlFactory): Toggle {
  const shown = (view: View): boolean =>
    view.offers("call", "recording", "paused", "scrubbing") && !view.remote.can("commit");
  const field = textField(factory, "callReason", limits.labelLength, () => send);
  const send = factory.button({
    word: "callSend",
    look: "primary",
    shown,
    async press() {
      const reason = field.value.trim();
      if (!(await factory.actions.run(reason ? `call ${quote(reason)}` : "call"))) return;
      field.value = "";
      field.blur();
      toggle.close();
    },
  });
  const word = ({ status, remote }: View): "called" | "call" =>
    status.calls?.some(({ by }) => by === remote.you) ? "called" : "call";
  const toggle = toggleRow(factory, { word, shown }, make("div", "row", field, send));
  return toggle;
}

/** The oldest open call, for those who may answer it. */
export function openCall(factory: ControlFactory): HTMLElement {
  const callOf = ({ status, remote }: View): Call | undefined =>
    remote.can("dismiss") ? status.calls?.[0] : undefined;
  const lead = factory.text("lead", (view) => {
    const call = callOf(view);
    return call && view.say("callAt", { time: formatTime(call.timeMs), by: view.by(call.by) });
  });
  const reason = factory.text("detail", (view) => callOf(view)?.reason);
  const dismiss = factory.button({
    word: "dismissCall",
    shown: () => true,
    press: (view) => factory.actions.run(`dismiss ${callOf(view)?.id}`),
  });
  return factory.when(callOf, make("div", "row", make("div", "grow", lead, reason), dismiss));
}
