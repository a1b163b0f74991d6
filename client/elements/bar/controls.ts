import { limits } from "../../../shared/limits.js";
import { calling, openCall } from "./calling.js";
import { make, type ControlFactory } from "./control-factory.js";
import { CONTROL_STYLES } from "./control-styles.js";
import { CONTROL_WORDS } from "./control-words.js";
import { menuOf, quote, textField, toggleRow, type Toggle } from "./form-controls.js";
import { handle } from "./handle.js";
import { addMarkerMenu } from "./marker-menu.js";
import { proposing } from "./proposing.js";
import { naming, tapes } from "./tapes.js";
import { transport } from "./transport.js";
import { countingDown, type View } from "./view.js";
import { WORDS } from "./words.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4];

function speedMenu(factory: ControlFactory): HTMLElement {
  const node = menuOf(factory, "speed", ({ status }) =>
    [...new Set([...SPEEDS, status.speed])].sort((a, b) => a - b).map((n) => [`${n}`, `${n}×`]),
  );
  let asking = 0;
  factory.bind((view) => {
    const speed = String(view.status.speed);
    if (asking === 0 && node.value !== speed) node.value = speed;
  });
  factory.listen(node, "change", async () => {
    asking++;
    await factory.actions.run(`speed ${node.value}`);
    asking--;
    factory.actions.render();
  });
  return factory.when((view) => view.offers("speed", "scrubbing", "reviewing"), node);
}

function marking(factory: ControlFactory): HTMLElement {
  const field = textField(factory, "markLabel", limits.labelLength, () => button);
  const button = factory.button({
    word: "mark",
    shown: (view) => view.offers("mark", "recording", "paused", "scrubbing"),
    async press({ status, say }) {
      const typed = field.hidden ? "" : field.value.trim();
      const label = typed || say("markDefault", { count: status.markers.length + 1 });
      if (await factory.actions.run(`mark ${quote(label)}`, say("marked", { label })))
        field.value = "";
    },
  });
  factory.when((view) => view.offers("mark", "paused", "scrubbing"), field);
  return factory.group("marking", field, button);
}

/** A button, and the question that it opens: nothing can be rewound once the recording has ended. */
function stopping(factory: ControlFactory): Toggle {
  const shown = (view: View): boolean =>
    view.offers("stop", "paused") && !countingDown(view.status);
  const answers = make(
    "div",
    "answers",
    factory.button({ word: "stopNo", shown, press: () => toggle.close() }),
    factory.button({ word: "stopYes", look: "danger", shown, press: "stop" }),
  );
  const row = make(
    "div",
    "row",
    factory.text("grow", (view) => view.say("stopQuestion")),
    answers,
  );
  const toggle = toggleRow(factory, { word: "stop", look: "quiet", shown }, row);
  return toggle;
}

/** Adds the controls that only those who command a match need. Other players never load this file. */
export function addControls(factory: ControlFactory, panel: HTMLElement): void {
  Object.assign(WORDS, CONTROL_WORDS);
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(CONTROL_STYLES);
  (panel.getRootNode() as ShadowRoot).adoptedStyleSheets.push(sheet);
  panel.querySelector(".rail")?.after(handle(factory));
  addMarkerMenu(factory, panel.querySelector(".marker") as Element);
  const name = naming(factory);
  const [saved, proposal, stop] = [tapes(factory, name), proposing(factory), stopping(factory)];
  const call = calling(factory);
  const tools = factory.group(
    "tools",
    speedMenu(factory),
    marking(factory),
    saved.opener,
    proposal.opener,
    call.opener,
  );
  panel.querySelector(".controls")?.prepend(transport(factory), tools);
  panel.querySelector(".decisions")?.prepend(stop.opener);
  panel
    .querySelector(".main")
    ?.after(stop.row, saved.row, proposal.row, call.row, name.row, openCall(factory));
}
