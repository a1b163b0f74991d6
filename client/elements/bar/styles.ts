/** The `--doover-*` variables are the theme. `--at` is a place on the track, from 0 to 1. */
export const STYLES = /* css */ `
:host {
  --accent: var(--doover-accent, #ffc53d);
  --on-accent: var(--doover-on-accent, #1c1500);
  --back: var(--doover-background, rgb(15 18 30 / 0.94));
  --text: var(--doover-text, #f3f5fb);
  --muted: var(--doover-muted, #aab2c8);
  --marker: var(--doover-marker, #5fd9ff);
  --danger: var(--doover-danger, #ff6b7a);
  --radius: var(--doover-radius, 14px);
  --line: color-mix(in srgb, var(--text) 15%, transparent);
  --fill: color-mix(in srgb, var(--text) 9%, transparent);
  --size: 36px;
  display: block; position: fixed; inset: auto 0 0; z-index: 1000; pointer-events: none;
  padding: 8px 8px max(12px, env(safe-area-inset-bottom));
  color: var(--text); font: 500 14px/1.3 var(--doover-font, system-ui, sans-serif);
}
:host([hidden]), [hidden] { display: none !important; }
* { box-sizing: border-box; min-width: 0; }
.stack {
  position: relative; container-type: inline-size;
  font-variant-numeric: tabular-nums; -webkit-user-select: none; user-select: none;
  -webkit-tap-highlight-color: transparent;
}
.stack, .above { display: flex; flex-direction: column; align-items: center; gap: 8px; }
.above { position: absolute; inset: auto 0 calc(100% + 8px); }
.unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
.panel, .notice, .countdown {
  background: var(--back); border: 1px solid var(--line); border-radius: var(--radius);
  box-shadow: 0 10px 32px rgb(0 0 0 / 0.4);
}
.panel {
  display: flex; flex-direction: column-reverse; pointer-events: auto; outline: 0;
  width: min(100%, var(--doover-width, 860px));
}
:is(.settling, .unheard) > * { pointer-events: none; }
.unheard > :not(.link) { opacity: 0.75; filter: grayscale(1); }
.main { padding: 12px 16px; }
.heading, .state, .caption, .rules, .controls, .transport, .tools, .marking, .decisions, .answers,
.row, .notice { display: flex; align-items: center; gap: 6px; }
.heading { justify-content: space-between; gap: 12px; }
.state { gap: 9px; }
.badge {
  flex: none; padding: 3px 9px; border-radius: calc(var(--radius) * 0.4);
  background: var(--accent); color: var(--on-accent);
  font-size: 13px; font-weight: 800; letter-spacing: 0.12em; text-transform: uppercase;
}
[data-state="reviewing"] { --accent: var(--marker); }
.who, .marker span, .barrier, .tape .lead { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.who, .total, .caption, .rules, .detail, .loading { color: var(--muted); }
.loading { display: flex; flex: none; align-items: center; gap: 6px; }
.loading::before {
  content: ""; width: 9px; height: 9px; border-radius: 50%; animation: spin 0.8s linear infinite;
  border: 2px solid var(--line); border-top-color: var(--accent);
}
.time { flex: none; white-space: nowrap; direction: ltr; }
.now { font-size: 20px; font-weight: 750; }

.track { position: relative; height: 40px; margin: 2px -4px 0; direction: ltr; }
.rail, .pins { position: absolute; inset: 22px 10px auto; height: 8px; }
.rail { border-radius: 4px; background: var(--line); }
.live .rail {
  background: repeating-linear-gradient(-55deg, transparent 0 4px,
    color-mix(in srgb, var(--danger) 60%, transparent) 4px 7px), var(--fill);
}
.kept, .barred { position: absolute; inset: 0 auto 0 0; width: calc(var(--at) * 100%); }
.kept { border-radius: 4px; background: var(--accent); }
.barred { border-radius: 4px 0 0 4px; background: color-mix(in srgb, var(--muted) 45%, #000); }
.barred::after { content: ""; position: absolute; inset: -5px -1px -5px auto; border-left: 3px solid var(--danger); }
.needle, .proposed, .pin { position: absolute; left: calc(var(--at) * 100%); translate: -50%; }
.needle { top: -5px; width: 5px; height: 18px; border-radius: 3px; background: var(--text); }
.proposed { top: -6px; width: 20px; height: 20px; border: 2px solid var(--marker); border-radius: 50%; }
.pins { top: 0; height: 0; }
.pin { width: 16px; height: 16px; display: grid; place-content: center; }
.pin::before, .marker::before { 
  content: ""; flex: none; width: 7px; height: 7px; rotate: 45deg; pointer-events: none;
  background: var(--marker); outline: 1px solid var(--back);
}
.own { z-index: 1; }
.own::before { width: 11px; height: 11px; border-radius: 50% 50% 0; background: var(--accent); }
.caption, .rules { font-size: 13px; gap: 2px 14px; }
.caption { height: 20px; }
.rules { flex-wrap: wrap; }
.marker { position: relative; display: flex; align-items: center; gap: 8px; padding-inline: 2px; color: var(--text); }
.menu::after { content: "▾"; color: var(--muted); }
.menu select { position: absolute; inset: -2px 0; width: 100%; min-height: 0; opacity: 0; cursor: pointer; }
.take, .behind { flex: none; }
.behind, .redo { margin-inline-start: auto; }
[data-state="scrubbing"] .behind { color: var(--accent); font-weight: 700; }
.barrier { border-inline-start: 3px solid var(--danger); padding-inline-start: 7px; }

.controls { flex-wrap: wrap; margin-top: 10px; gap: 8px 14px; }
.transport { flex: none; gap: 4px; direction: ltr; }
.tools, .marking { flex: 1; min-width: min-content; }
.marking { max-width: 240px; }
.decisions { flex: none; margin-inline-start: auto; }
button, select, .field {
  min-height: var(--size); padding: 0 13px; border: 1px solid transparent; color: inherit;
  border-radius: calc(var(--radius) * 0.6); background: var(--fill); font: inherit;
}
button { flex: none; font-weight: 650; cursor: pointer; touch-action: manipulation; }
button:is(:hover, :active) { background: var(--line); }
select { padding: 0 6px; }
option { background: Canvas; color: CanvasText; }
.field { flex: 1; width: 64px; text-overflow: ellipsis; padding: 0 10px; border-color: var(--line); background: none; }
.icon { display: grid; place-items: center; width: var(--size); padding: 0; }
svg { width: 16px; height: 16px; fill: currentColor; }
.quiet { padding-inline: 9px; background: none; color: var(--muted); }
.primary, .primary:is(:hover, :active), button[aria-pressed="true"] { background: var(--accent); color: var(--on-accent); }
.redo { min-height: 24px; padding: 0 8px; }
.primary:hover { filter: brightness(1.1); }
[aria-disabled="true"], :disabled { opacity: 0.4; cursor: default; }
:is(button, select, .field, .warnings):focus-visible, .menu:focus-within { outline: 2px solid var(--text); outline-offset: 1px; }

.row, .tapes, .warnings, .link { padding: 10px 16px; border-bottom: 1px solid var(--line); }
.warnings, .link { border-bottom-color: var(--danger); }
.warnings { max-height: 20vh; overflow: auto; white-space: pre-line; overflow-wrap: anywhere; font-size: 13px; }
.warnings .lead, .link { color: var(--danger); font-weight: 700; }
.row { flex-wrap: wrap; gap: 8px 14px; }
.grow { flex: 1 1 170px; overflow-wrap: anywhere; }
.answers { margin-inline-start: auto; }
.answers .field { width: 140px; }
.lead, .detail { display: block; }
.lead { font-weight: 700; }
.detail { font-size: 13px; font-weight: 500; }

.pill { --size: 28px; width: auto; max-width: 100%; font-size: 13px; }
.pill .main { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 12px; padding: 4px; }
.pill .heading { gap: 8px; padding: 3px 8px; }
.pill .badge { padding: 0; background: none; color: var(--muted); font-size: 11px; }
[data-state="recording"] .badge::before {
  content: ""; display: inline-block; width: 8px; height: 8px; margin-inline-end: 7px;
  border-radius: 50%; background: var(--danger);
}
.pill .now { font-size: 13px; }
.pill .rules { padding-inline-end: 8px; }
.pill .controls { gap: 4px; margin: 0; margin-inline-start: auto; }
.pill :is(.tools, .marking, .decisions) { flex: none; gap: 4px; }
.pill.opened { --size: 34px; width: min(100%, 520px); }
.pill :is(.row, .tapes) { padding: 10px 12px; }

.notice { pointer-events: auto; max-width: min(100%, 620px); padding: 2px 2px 2px 14px; }
.notice .grow { flex-basis: auto; padding: 6px 0; -webkit-user-select: text; user-select: text; }
.notice:is([data-kind="refusal"], [data-kind="fault"]) { border-color: var(--danger); }
.countdown { padding: 10px 26px 6px; text-align: center; color: var(--muted); }
.count { display: block; color: var(--accent); font-size: 54px; font-weight: 800; line-height: 1.1; }

@container (max-width: 859px) {
  .panel:not(.pill) .transport { flex: 1 0 100%; }
  .transport > * { flex: 1; }
}
@container (max-width: 560px) {
  .main, .row, .tapes { padding-inline: 12px; }
  .panel:not(.pill) :is(.tools, .decisions) { flex: 1 0 100%; min-width: 0; }
  .panel:not(.pill) .decisions > * { flex: 1 1 0; }
  .tools { flex-wrap: wrap; }
  .marking { max-width: none; }
}
@media (pointer: coarse) {
  .stack { --size: 42px; }
  .pill { --size: 34px; }
  .field, select { font-size: 16px; }
}
@media (max-height: 430px) and (min-width: 561px) {
  :host { padding: 4px 4px max(4px, env(safe-area-inset-bottom)); font-size: 13px; }
  .stack, .pill, .pill.opened { --size: 30px; }
  .panel:not(.pill) .main { display: flex; flex-wrap: wrap; align-items: center; gap: 0 10px; padding: 4px 10px 6px; }
  .panel:not(.pill) .controls { display: contents; }
  .panel:not(.pill) :is(.track, .transport, .decisions, .rules) { order: 1; }
  .panel:not(.pill) .transport { flex: 1; }
  .panel:not(.pill) .tools { flex: none; }
  .panel:not(.pill) .heading { max-width: 45%; }
  .caption { flex: 1 1 0; }
  .track, .rules { width: 100%; }
  .now { font-size: 15px; }
  .take, .marking .field, [data-state="paused"] .behind { display: none; }
  .row, .tapes, .warnings, .link { padding-block: 4px; }
}
@media (prefers-reduced-motion: reduce) { .loading::before { animation: none; } }
@media (forced-colors: active) { .track, .marker::before { forced-color-adjust: none; } .track { background: #000; } }
@keyframes spin { to { rotate: 1turn; } }
`;
