import { isAbsolute, relative } from "node:path";
import { parsePath } from "../../shared/world/path.js";
import { adviceFor } from "../engines/recognize.js";
import { describeThrow, showValue } from "../replay/describe.js";
import type {
  Difference,
  Escape,
  Evidence,
  Recommended,
  Variable,
} from "../replay/verify/types.js";

const MOST_LISTED = 3;
/** As for the warning of a live room. */
const COSTLY_SHARE = 0.1;
/** In a smaller world, what a capture costs has little to do with how much is compared. */
const LARGE_WORLD_OBJECTS = 2000;

export function showPlace({ file, line }: { file: string; line: number }): string {
  const near = isAbsolute(file) ? relative(".", file) : file;
  return `${near.startsWith("..") ? file : near}:${line}`;
}

function listed(items: string[]): string {
  const all = [...new Set(items)];
  const more = all.length > MOST_LISTED ? ` and ${all.length - MOST_LISTED} more` : "";
  return all.slice(0, MOST_LISTED).join(", ") + more;
}

function describeDifference(difference: Difference): string {
  const { kind, tick, rewoundTo, path } = difference;
  const [expected, actual] = [showValue(difference.expected), showValue(difference.actual)];
  if (kind === "still")
    return `At tick ${tick}, ${path} went from ${expected} to ${actual}, though it was declared still. Call \`changed\` on it.`;
  if (kind === "restore")
    return `After a rewind to tick ${tick}, ${path} is ${actual}, and was ${expected}. It is excluded or shared, or its slice does not restore it.`;
  return `After a rewind to tick ${rewoundTo}, tick ${tick} ran differently: ${path} is ${actual}, and was ${expected}.`;
}

const VARIABLES: Record<Variable["kind"], [what: string, fix: string]> = {
  closure: [
    "The closure variable",
    "Make it a field of the room, or of the object that it is about.",
  ],
  module: ["The module variable", "Every room shares it: make it a field of the room."],
  static: ["The static field", "Every room shares it: make it a field of the room."],
  private: ["The private field", "Make it an ordinary field, or add a slice for it."],
  excluded: ["The excluded field", "Take it out of `exclude`, or add a slice for it."],
};

function describeVariable(variable: Variable, difference?: Difference): string {
  const { name, kind, library } = variable;
  const [what, fix] = library
    ? [
        `In ${library}, the variable`,
        "Add a slice for it, or keep that state in a field of the room.",
      ]
    : VARIABLES[kind];
  const found = `${what} \`${name}\` (${showPlace(variable)}) changes during play, and is not rewound.`;
  return [found, ...(difference ? [describeDifference(difference)] : []), fix].join(" ");
}

const isSleep = ({ call }: Escape): boolean => call === "timers/promises";
const isTimer = (escape: Escape): boolean => escape.call.startsWith("set") || isSleep(escape);
const isCrypto = ({ call }: Escape): boolean => call === "crypto" || call === "randomUUID";
const describeCalls = (calls: Escape[]): string =>
  listed(calls.map((escape) => `${escape.call} at ${showPlace(escape)}`));

/** Puts what a check found into sentences. None names an option that is on, or that would not help. */
class Advice {
  readonly problems: string[] = [];
  readonly warnings: string[];
  /** `captureGlobals` is off, as it can only be to cause these. */
  private readonly escapes: Escape[];
  private readonly captures: boolean;

  constructor(private readonly evidence: Evidence) {
    const { findings, failure, options, libraries } = evidence;
    this.warnings = [...findings.warnings];
    this.escapes = findings.escapes.filter(({ inConstructor }) => !inConstructor);
    this.captures = options.captureGlobals === true;
    if (failure !== undefined) this.problems.push(failure);
    if (findings.threw) this.problems.push(describeThrow(findings.threw));
    // What rooms share is mostly a library's own, if there is one that lacks its helper.
    if (libraries.length === 0) this.addShared();
    this.problems.push(...libraries.map(adviceFor));
    this.addCauses();
    this.addUnexplained();
    this.addTimers();
    this.addConstructor();
    this.addHarmless();
    if (this.problems.length > 0 || findings.rewinds > 0) return;
    this.problems.push(
      "Nothing was verified: at every tick someone came or went, or inputs were left waiting.",
    );
  }

  private addShared(): void {
    const byField = new Map<string, string[]>();
    for (const path of this.evidence.findings.shared) {
      const [field] = parsePath(path);
      byField.set(field, [...(byField.get(field) ?? []), path]);
    }
    for (const [path, ...others] of byField.values()) {
      const more = others.length > 0 ? ` The same goes for ${listed(others)}.` : "";
      this.problems.push(
        `${path} is shared between rooms, and changes, so it is not rewound.${more} Give each room its own. If it belongs to the server, keep it out of the room's fields and reach it through \`external\`.`,
      );
    }
  }

  private addCauses(): void {
    for (const [cause, difference] of this.evidence.causes) {
      if (typeof cause !== "string") this.problems.push(describeVariable(cause, difference));
      else {
        const calls = describeCalls(this.escapes.filter(({ call }) => call === cause));
        this.problems.push(
          `${calls} is not rewound. ${describeDifference(difference)} Set \`captureGlobals: true\`.`,
        );
      }
    }
  }

  private cryptoFix(calls: Escape[]): string {
    const setting = this.captures ? "" : ", and set `captureGlobals: true`";
    if (calls.every(({ call }) => call === "randomUUID"))
      return `That copy of randomUUID was taken before the room was made. Call it as \`crypto.randomUUID()\`${setting}.`;
    return `Wrap the call, as in \`doover.external("id", () => …)\`, or use \`crypto.randomUUID()\`${setting}.`;
  }

  private addUnexplained(): void {
    const { unexplained, libraries, findings, options } = this.evidence;
    if (!unexplained) return;
    const { difference } = unexplained;
    const found = describeDifference(difference);
    const calls = unexplained.calls.filter(isCrypto);
    const handles = findings.skipped.filter(({ reason }) => reason === "native handle");
    if (difference.kind === "restore" && libraries.length > 0) return;
    if (difference.kind !== "rerun") this.problems.push(found);
    else if (calls.length > 0)
      this.problems.push(
        `${describeCalls(calls)} gives new values each time. ${found} ${this.cryptoFix(calls)}`,
      );
    else if (libraries.length > 0)
      this.problems[this.problems.indexOf(adviceFor(libraries[0]))] += ` ${found}`;
    else {
      const places = [
        ...(handles.length > 0
          ? [
              `the native memory behind ${listed(handles.map(({ path }) => path))}, which needs a slice`,
            ]
          : []),
        ...(options.exclude?.length ? ["what `exclude` names"] : []),
        "a generator or a suspended `async` function",
        "a copy of `Math.random` or `Date.now` that a module took as it loaded, as lodash does",
        "`process.hrtime`",
        "a property of `globalThis`",
        "a service that is not asked through `external`",
      ];
      this.problems.push(
        `${found} No variable that the check can see accounts for it. Look at: ${places.join("; ")}.`,
      );
    }
  }

  /** Simulated time is over before they fire, so no second run can vouch for them. */
  private addTimers(): void {
    for (const timer of this.evidence.findings.escapes.filter(isTimer)) {
      const fix = timer.inConstructor
        ? `Move it to \`onCreate\`${this.captures ? "" : ", and use `this.clock`"}.`
        : isSleep(timer)
          ? `Use \`this.clock\`, or the global \`setTimeout\`${this.captures ? "" : " and set `captureGlobals: true`"}.`
          : "Use `this.clock`, or set `captureGlobals: true`.";
      this.problems.push(
        `${describeCalls([timer])} runs on the real clock, and is not rewound. ${fix}`,
      );
    }
  }

  private addConstructor(): void {
    const { findings, varyingFields } = this.evidence;
    const calls = findings.escapes.filter((one) => one.inConstructor && !isTimer(one));
    if (calls.length === 0 || (varyingFields.length === 0 && !calls.some(isId))) return;
    const effect =
      varyingFields.length > 0
        ? `gives ${listed(varyingFields.map((path) => `\`${path}\``))}`
        : "gives";
    const setting = this.captures ? "" : ", and set `captureGlobals: true`";
    const fix = calls.some(isCrypto)
      ? `. ${this.cryptoFix(calls.filter(isCrypto))}`
      : `${setting}.`;
    // Without `captureGlobals` a room has not asked for replays that are exact.
    (this.captures && varyingFields.length > 0 ? this.problems : this.warnings).push(
      `${describeCalls(calls)} runs before the room has DoOver, and ${effect} another value each time, so a replay differs from its tape at tick 0. Set the field in \`onCreate\`${fix}`,
    );
  }

  /** What is not rewound, though no difference was traced to it. */
  private addHarmless(): void {
    const { findings, unexplained } = this.evidence;
    const variables = findings.variables.filter(
      (one) => !one.madeDifference && one.kind !== "excluded",
    );
    this.warnings.push(
      ...variables.filter(({ library }) => !library).map((one) => describeVariable(one)),
    );
    for (const library of new Set(variables.flatMap((one) => one.library ?? []))) {
      const own = variables.filter((one) => one.library === library);
      const names = listed(own.map((one) => `\`${one.name}\` (${showPlace(one)})`));
      this.warnings.push(
        `${library} changes variables of its own during play, which are not rewound: ${names}. If the game depends on one, add a slice for it.`,
      );
    }
    const isBlamed = (escape: Escape): boolean =>
      unexplained?.calls.some(({ file, line }) => file === escape.file && line === escape.line) ===
      true;
    for (const escape of this.escapes.filter((one) => isCrypto(one) && !isBlamed(one))) {
      this.warnings.push(
        `${describeCalls([escape])} gives new values each time, so a replay differs from its tape. ${this.cryptoFix([escape])}`,
      );
    }
  }
}

const isId = (escape: Escape): boolean => isCrypto(escape) || escape.call === "crypto.randomUUID";

export function adviceOn(evidence: Evidence): { problems: string[]; warnings: string[] } {
  const { problems, warnings } = new Advice(evidence);
  return { problems, warnings };
}

/** The options that are off, and that this run gives a reason for. */
export function recommendedBy({ findings, options, changesListing }: Evidence): Recommended[] {
  const { captureMs, tickMs, objects } = findings.cost;
  const recommended: Recommended[] = [];
  const calls = findings.escapes.filter(
    (one) => !one.inConstructor && !isCrypto(one) && !isSleep(one),
  );
  if (calls.length > 0 && !options.captureGlobals) {
    const reason = `the game calls ${listed(calls.map(({ call }) => call))}`;
    recommended.push({ option: "captureGlobals", value: true, reason });
  }
  if (changesListing && !options.rewindListing) {
    const reason = "the game locks the room or changes its listing during play";
    recommended.push({ option: "rewindListing", value: true, reason });
  }
  const isCostly = tickMs !== null && captureMs > tickMs * COSTLY_SHARE;
  if (isCostly && objects >= LARGE_WORLD_OBJECTS && !options.restorePointMs) {
    const reason = `comparing ${objects} objects takes over a tenth of each tick`;
    recommended.push({ option: "restorePointMs", value: 1000, reason });
  }
  return recommended;
}
