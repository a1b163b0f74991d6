/** The `--doover-*` variables are the theme, as for the bar. `--at` is the shown tick, from 0 to 1. */
export const STYLES = /* css */ `
:host {
  --accent: var(--doover-accent, #ffc53d);
  --on-accent: var(--doover-on-accent, #1c1500);
  --back: var(--doover-background, #0f121e);
  --text: var(--doover-text, #f3f5fb);
  --muted: var(--doover-muted, #aab2c8);
  --marker: var(--doover-marker, #5fd9ff);
  --danger: var(--doover-danger, #ff6b7a);
  --line: color-mix(in srgb, var(--text) 13%, transparent);
  --fill: color-mix(in srgb, var(--text) 8%, transparent);
  --caption: 92px;
  display: block; height: 720px; container-type: inline-size; color-scheme: dark; direction: ltr;
  color: var(--text); font: 500 13px/1.4 var(--doover-font, system-ui, sans-serif);
}
:host([page]) { height: 100dvh; }
:host([hidden]), [hidden], .badge:empty, .hint:empty { display: none !important; }
* { box-sizing: border-box; min-width: 0; min-height: 0; scrollbar-width: thin; }
.viewer {
  position: relative; display: flex; flex-direction: column; height: 100%; overflow: hidden;
  background: var(--back); outline: 0; font-variant-numeric: tabular-nums;
}
.empty :is(.stage, .side, .footer), .viewer:not(.empty) .welcome { display: none; }
.feed span, .lines span { unicode-bidi: isolate; }
.muted, .hint, .legend, .caption, dt, .was, .when { color: var(--muted); }
.name, .legend, .nearest, .flag, .title, .take, .tree span, .library b, .ghost .key, .reading b {
  overflow: hidden; text-overflow: ellipsis; white-space: nowrap; unicode-bidi: isolate;
}
button, select, .field {
  height: 30px; padding: 0 11px; border: 1px solid transparent; border-radius: 8px;
  background: var(--fill); color: inherit; font: inherit;
}
button { flex: none; font-weight: 650; cursor: pointer; touch-action: manipulation; }
button:hover { background: var(--line); }
.toggle::before { content: ""; display: inline-block; width: 7px; height: 7px; margin: 0 7px 1px 0; border-radius: 50%; background: var(--accent); }
.toggle[aria-pressed="false"] { color: var(--muted); }
.toggle[aria-pressed="false"]::before { background: none; box-shadow: inset 0 0 0 1px var(--muted); }
button[aria-busy] { opacity: 0.6; cursor: progress; }
select { flex: none; max-width: 170px; padding: 0 6px; }
option { background: Canvas; color: CanvasText; }
.field { flex: 1; border-color: var(--line); background: none; }
.field::placeholder { color: var(--muted); }
.icon { display: grid; place-items: center; width: 30px; padding: 0; }
.icon svg { width: 14px; height: 14px; fill: currentColor; }
.primary, .primary:hover { background: var(--accent); color: var(--on-accent); }
:is(button, select, input, .scroll, .tree):focus-visible { outline: 2px solid var(--text); outline-offset: -2px; }

.header, .heading, .tools, .transport, .filter, .notice, .reading, .ghost div { display: flex; align-items: center; gap: 6px; }
.header { flex: none; padding: 8px 14px; border-bottom: 1px solid var(--line); }
.brand { flex: none; margin-right: 8px; color: var(--accent); font-size: 17px; font-weight: 800; }
.heading { flex: 1; justify-content: center; gap: 10px; font-size: 15px; }
.badge {
  flex: none; padding: 2px 8px; border-radius: 5px; background: var(--danger); color: #24040a;
  font-size: 11px; font-weight: 800; letter-spacing: 0.08em; text-transform: uppercase;
}
.body { flex: 1; display: flex; }
.middle, .stage, .side, .panel, .library { display: flex; flex-direction: column; }
.middle, .stage, .panel, .screen, .scroll, .tree { flex: 1; }
.middle { background: #080a14; }
.welcome { display: grid; gap: 4px; margin: auto; color: var(--muted); font-size: 15px; text-align: center; }
.welcome b { color: var(--text); font-size: 20px; }
.notices { flex: none; max-height: 40%; overflow: auto; }
.notice { padding: 6px 8px 6px 14px; border-left: 3px solid var(--danger); background: color-mix(in srgb, var(--danger) 16%, var(--back)); }
.notice span { flex: 1; overflow-wrap: anywhere; }
.dropzone {
  display: none; position: absolute; inset: 8px; z-index: 3; place-items: center; pointer-events: none;
  border: 2px dashed var(--accent); border-radius: 14px; background: rgb(8 10 20 / 0.88); font-size: 20px;
}
.dropping .dropzone { display: grid; }

.screen { position: relative; }
canvas { position: absolute; width: 100%; height: 100%; cursor: grab; touch-action: none; }
canvas:active { cursor: grabbing; }
.discarded .screen::after { content: ""; position: absolute; inset: 0; border: 2px solid var(--danger); pointer-events: none; }
.blank { position: absolute; inset: 45% 20px auto; color: var(--muted); text-align: center; pointer-events: none; }
.tools { flex: none; flex-wrap: wrap; padding: 6px 10px; border-top: 1px solid var(--line); background: var(--back); }
.tools select { width: 110px; }
.setup label { display: flex; align-items: center; gap: 6px; margin-right: 6px; color: var(--muted); white-space: nowrap; }
.setup .wide { flex: 1 0 240px; }
.setup select { width: auto; max-width: 180px; }
.setup [type="number"] { flex: none; width: 72px; }
.legend { flex: 1; white-space: pre; font-size: 12px; }

.library { flex: none; width: 216px; border-right: 1px solid var(--line); }
.library button { display: grid; width: 100%; height: auto; padding: 8px 12px; border-radius: 0; text-align: left; }
.library .muted { font-size: 11px; font-weight: 500; white-space: normal; overflow-wrap: anywhere; }
:is(.library, .feed) button:not(:hover) { background: none; }
:is(.library, .feed) button[aria-current] { background: var(--fill); box-shadow: inset 3px 0 var(--accent); }
.filter { flex: none; padding: 8px; }
.filter.end { position: absolute; z-index: 1; right: 8px; }
.scroll, .tree { position: relative; overflow: hidden auto; }
.hint { flex: none; margin: 0; padding: 8px 12px; font-size: 12px; }

.side { flex: none; width: clamp(300px, 26%, 460px); border-left: 1px solid var(--line); }
.tabs { flex: none; display: flex; border-bottom: 1px solid var(--line); }
.tabs button { flex: 1; height: 36px; padding: 0; border-radius: 0; background: none; color: var(--muted); }
.tabs :is([aria-selected="true"], button:hover) { color: var(--text); }
.tabs [aria-selected="true"] { box-shadow: inset 0 -2px var(--accent); }
.panel { position: relative; }
.panel.scroll { display: block; }
.tree, .lines, .feed button { font: 12px/22px ui-monospace, "DejaVu Sans Mono", monospace; }
.tree > div { display: flex; gap: 7px; padding: 0 10px 0 calc(var(--level) * 14px - 6px); cursor: default; }
.tree > div::before { content: ""; flex: none; align-self: center; width: 7px; height: 7px; clip-path: polygon(10% 0, 95% 50%, 10% 100%); }
.tree > [aria-expanded]::before { background: var(--muted); }
.tree > [aria-expanded="true"]::before { rotate: 90deg; }
.tree > :is([aria-expanded], .number, .more) { cursor: pointer; }
.tree > .change, .tree > .add { background: color-mix(in srgb, var(--accent) 13%, transparent); }
.tree > .within .key, .tree > :is(.change, .add) .key { color: var(--accent); }
.tree > div:hover, .tree > .active { background: var(--line); }
.tree:focus-visible > .active { box-shadow: inset 0 0 0 2px var(--text); }
.tree .key { flex: none; max-width: 70%; }
.value { color: var(--muted); }
.number .value { flex: none; color: var(--marker); }
.string .value { color: #9be8ad; }
.plotted .value, .more .key, .tree > .number:hover .value { text-decoration: underline; }
.was { margin-left: auto; font-size: 11px; }
h2 { margin: 12px 12px 2px; color: var(--accent); font-size: 11px; letter-spacing: 0.08em; text-transform: uppercase; }
.facts { display: grid; grid-template-columns: auto 1fr; gap: 5px 16px; margin: 12px; }
dd { margin: 0; overflow-wrap: anywhere; }
.lines, .ghosts { margin: 0; padding: 0 12px; list-style: none; overflow-wrap: anywhere; }
.lines li { padding: 2px 0 2px 12px; line-height: 17px; text-indent: -12px; }
.feed button { display: block; width: 100%; height: auto; padding-block: 4px; padding-left: 51px; border-radius: 0; line-height: 18px; text-align: left; white-space: normal; overflow-wrap: anywhere; }
.feed .when { display: inline-block; min-width: 34px; margin: 0 2px 0 -43px; text-align: right; }

.feed .message .key { color: #c4a7ff; }
.feed .marker .key, .feed .turn { color: var(--marker); }
.feed .error .key { color: var(--danger); }
.sources { display: flex; flex-wrap: wrap; gap: 6px; padding: 10px 12px; }
.ghost { display: grid; gap: 4px; padding: 8px 0; border-top: 1px solid var(--line); }
.ghost :is(.key, input) { flex: 1; accent-color: var(--accent); }
.swatch { flex: none; width: 10px; height: 10px; border-radius: 50%; }

.footer { flex: none; padding: 10px 20px 12px 14px; border-top: 1px solid var(--line); }
.transport { flex-wrap: wrap; gap: 6px 4px; }
.transport .primary { width: 46px; }
.clock { display: flex; flex: none; align-items: baseline; gap: 6px; margin: 0 12px; }
.now { font-size: 20px; font-weight: 750; }
.tick { min-width: 76px; margin-left: 8px; }
.nearest { flex: 1; color: var(--marker); }
.timeline { position: relative; margin-top: 4px; user-select: none; }
.track { display: flex; margin-top: 3px; }
.caption { flex: none; width: var(--caption); font-size: 11px; line-height: 16px; }
.lane { position: relative; flex: 1; border-radius: 4px; background: color-mix(in srgb, var(--text) 4%, transparent); }
.lane > svg { position: absolute; width: 100%; height: 100%; overflow: visible; fill: none; }
.lane > svg path { stroke: currentColor; stroke-width: 2; vector-effect: non-scaling-stroke; }
.marks { height: 16px; cursor: pointer; }
.markers { color: var(--marker); }
.events { color: #9be8ad; }
.keyframes { color: #7783ab; }
.flag { position: absolute; padding: 0 5px; font-size: 11px; line-height: 16px; }
button.take {
  position: absolute; min-width: 10px; height: 19px; padding: 0 5px; border: 1px solid var(--danger); border-radius: 4px;
  background: color-mix(in srgb, var(--danger) 20%, var(--back)); color: var(--text); font-size: 11px; text-align: left;
}
button.take:is([aria-pressed="true"], :hover) { background: var(--danger); color: #24040a; }
.plot { height: 64px; color: var(--accent); cursor: pointer; }
.plot > svg path { stroke-width: 1.5; stroke-linejoin: round; stroke-linecap: round; }
.title { position: absolute; max-width: 100%; padding: 0 6px; border-radius: 4px; background: color-mix(in srgb, var(--back) 80%, transparent); color: var(--text); font-size: 11px; }
.reading { flex-direction: column; align-items: start; gap: 4px; padding: 4px 6px 0 0; }
.reading b { max-width: 100%; color: var(--accent); font-size: 14px; }
.scrub { height: 24px; background: none; }
.rail { position: absolute; inset: 9px 0; border-radius: 3px; overflow: hidden; }
.rail div { position: absolute; height: 100%; }
.whole { background: color-mix(in srgb, var(--text) 20%, transparent); }
.played { width: calc(var(--at) * 100%); background: var(--accent); }
.discarded .played { background: var(--danger); }
.lost { min-width: 2px; background: repeating-linear-gradient(-55deg, var(--back) 0 3px, var(--danger) 3px 6px); }
.slider { position: absolute; z-index: 1; left: -8px; width: calc(100% + 16px); height: 100%; margin: 0; appearance: none; background: none; cursor: pointer; touch-action: none; }
input.slider:focus-visible { outline: 0; }
${["-webkit-slider-thumb", "-moz-range-thumb"]
  .map(
    (thumb) => `
.slider::${thumb} { appearance: none; box-sizing: border-box; width: 16px; height: 16px; border: 3px solid var(--accent); border-radius: 50%; background: var(--text); }
.slider:focus-visible::${thumb} { outline: 2px solid var(--text); outline-offset: 2px; }`,
  )
  .join("")}
.needles { position: absolute; inset: 16px 0 0 var(--caption); pointer-events: none; }
.needle { position: absolute; inset: 0 auto 0 calc(var(--at) * 100% - 0.5px); width: 1px; background: var(--text); }

.help { width: min(92vw, 480px); padding: 10px 14px 18px; border: 1px solid var(--line); border-radius: 14px; background: var(--back); color: inherit; }
.help::backdrop { background: rgb(0 0 0 / 0.6); }
.help .facts { gap: 9px 20px; }
.help button { margin: 6px 12px 0; }
kbd { margin-right: 4px; padding: 2px 7px; border-radius: 5px; background: var(--line); color: var(--text); font: inherit; font-weight: 700; }

@container (max-width: 760px) {
  .viewer { --caption: 66px; }
  .body { flex-direction: column; overflow: auto; }
  .middle { flex: 1 0 auto; min-height: 300px; }
  .stage { flex: 1 0 auto; }
  .side { width: auto; height: 260px; border: 0; }
  .library { width: auto; max-height: 200px; border: 0; }
  .brand, .legend, .nearest, .flag { display: none; }
  .heading { flex-direction: column; gap: 0; font-size: 13px; }
  .name { max-width: 100%; }
  .clock { margin: 0 0 0 auto; }
  .tick { min-width: 0; margin: 0; }
  .tools > select { flex: 1; width: 0; min-width: 40px; }
  .screen { min-height: 220px; }
  button { padding: 0 8px; }
  .transport .primary { width: 30px; }
}
`;
