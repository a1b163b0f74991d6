/** Laid over the viewer's styles, whose theme and controls the console shares. */
export const STYLES = /* css */ `
.blind :is(.stage, .stretch, .footer, .sighted, .panel > .filter, .tree, .feed, .panel > .filter ~ .hint),
.fault:empty, .calls:empty { display: none; }
.viewer.blind .welcome { display: grid; }
.middle { outline: 0; }
.loading .screen { opacity: 0.5; }
[aria-disabled="true"] { opacity: 0.45; cursor: default; }
.header > .heading { justify-content: center; }
.name .muted { font-weight: 500; }
.waiting { flex: none; color: var(--danger); font-weight: 700; }
.line { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.line, .entry b, dt, dd { unicode-bidi: isolate; }
.entry { flex: 1; overflow-wrap: anywhere; }
.state {
  flex: none; padding: 1px 7px; border-radius: 5px; background: var(--line);
  font-size: 10px; font-weight: 800; line-height: 17px; letter-spacing: 0.06em; text-transform: uppercase;
}
.state.recording { color: #9be8ad; }
.state:is(.paused, .scrubbing, .kept) { background: var(--accent); color: var(--on-accent); }
.state:is(.vote, .reviewing) { background: var(--marker); color: var(--on-accent); }
.state.silent { background: var(--danger); color: #24040a; }
label { display: grid; flex: 1; gap: 3px; color: var(--muted); font-size: 12px; }
label .field { width: 100%; color: var(--text); font-size: 13px; }

.matches, .list, .aside { display: flex; flex-direction: column; }
.matches { flex: none; width: clamp(250px, 22%, 340px); border-right: 1px solid var(--line); }
.tabs [aria-pressed="true"] { box-shadow: inset 0 -2px var(--accent); color: var(--text); }
.list { flex: 1; }
.dates { padding-top: 0; }
.dates .field { padding: 0 6px; }
.filter .hint { flex: 1; padding: 0 4px; white-space: nowrap; }
.fault { flex: none; margin: 0; padding: 8px 12px; overflow-wrap: anywhere; }
.fault, .call { border-left: 3px solid var(--danger); background: color-mix(in srgb, var(--danger) 14%, var(--back)); }
.rows button {
  display: grid; gap: 2px; width: 100%; height: auto; padding: 9px 12px; border: 0; border-top: 1px solid var(--line);
  border-radius: 0; background: none; font-weight: 500; text-align: left;
}
.rows button * { pointer-events: none; }
.rows .called { background: color-mix(in srgb, var(--danger) 10%, transparent); }
.rows button:is(:hover, [aria-current]) { background: var(--fill); }
.rows button[aria-current] { box-shadow: inset 3px 0 var(--accent); }
.rows .muted { font-size: 12px; }
.top, .stretch, .buttons, .call { display: flex; align-items: center; gap: 6px; }
.top > :not(.line) { flex: none; }
.top .line, .stretch .line, .buttons > :first-child { flex: 1; }
.calling { color: #ffa3ac; font-weight: 700; white-space: normal; overflow-wrap: anywhere; }
.voting { color: var(--marker); }

.stretch { flex: none; padding: 6px 10px 6px 14px; border-bottom: 1px solid var(--line); background: var(--back); }
.stretch select { width: 150px; text-overflow: ellipsis; }
.console .footer { background: var(--back); }
/* A look is cut from one take, and its keyframes are not the tape's. */
.track:has(.keyframes, .events path[d=""], .lane:empty) { display: none; }

.aside { flex: none; width: clamp(340px, 28%, 440px); overflow: hidden auto; border-left: 1px solid var(--line); }
.aside .side { flex: 1 0 200px; width: auto; border: 0; border-top: 1px solid var(--line); }
.actions { flex: none; }
.calls { max-height: 180px; overflow: auto; }
.call { padding: 9px 12px 9px 10px; border-bottom: 1px solid var(--line); }
.call .entry { display: grid; }
.call b { font-size: 14px; }
.ruling { display: grid; gap: 8px; padding: 12px; }
.ruling:empty { padding: 0; }
.ruling h2 { flex: 1; margin: 0; }
.shared { display: flex; align-items: center; height: 26px; }
.shared button { height: 26px; }
.buttons > * { height: 34px; line-height: 14px; }
doover-bar { --doover-radius: 10px; position: relative; padding: 0; }
doover-bar::part(notices) { position: static; order: 1; width: 100%; }
.aside .facts { grid-template-columns: fit-content(45%) 1fr; margin-top: 8px; }
.aside dt { overflow-wrap: anywhere; }
.log > :not(.hint) {
  display: flex; gap: 10px; width: 100%; height: auto; padding: 5px 12px; border: 0; border-radius: 0;
  font-weight: 500; text-align: left;
}
.log button:not(:hover) { background: none; }
.log > * > .muted { flex: none; }
.log .entry .muted { white-space: nowrap; }
.refused { color: var(--danger); }
.warning { display: block; }

@container (max-width: 1000px) {
  .console .body { flex-direction: column; overflow: auto; }
  .matches { width: auto; height: 300px; border: 0; border-bottom: 1px solid var(--line); }
  .console .middle { flex: 1 0 520px; }
  .console.blind .middle { flex-basis: 120px; }
  .aside { width: auto; overflow: visible; border: 0; }
  .aside .side { flex-basis: 300px; }
  .header, .stretch { flex-wrap: wrap; }
  .header > .heading, .stretch .line { flex: 1 0 100%; flex-direction: row; gap: 8px; }
  .header > .heading { order: 1; }
  .heading .heading { flex-direction: row; gap: 8px; }
  .waiting { flex: 1; }
}
`;
