import { readFileSync, rmSync } from "node:fs";
import { dirname, posix, relative, resolve, sep } from "node:path";
import { build, type Plugin, type PluginContext } from "rolldown";
import { peers } from "./server/peers.js";

// dist/server, shared, client   the one copy that Node runs, as CommonJS, beside tsc's types
// dist/entries                  what `import` and `require` get in Node: thin files over that copy
// dist/browser                  ES modules for bundlers of pages

const { version } = JSON.parse(readFileSync("package.json", "utf8"));
const { paths } = JSON.parse(readFileSync("tsconfig.json", "utf8")).compilerOptions;
const SOURCES = Object.entries<string[]>(paths).map(([specifier, [source]]) => ({
  specifier,
  name: specifier.split("/")[1] ?? "index",
  source: posix.normalize(source),
}));
/** Not public, but the entries, the demo or another install's `doover` command load them. */
const REACHED_FROM_OUTSIDE = [
  "server/peers.ts",
  "server/cli/main.ts",
  "server/cli/program.ts",
  "server/http/static.ts",
  "shared/demo/arena.ts",
];
const BROWSER_SOURCES = [
  "client/index.ts",
  "client/elements/index.ts",
  "client/watch/index.ts",
  "shared/index.ts",
];

const built = (source: string): string => source.replace(/\.ts$/, ".js");
const standIn = (peer: string): string => `peers/${peer.replace("@colyseus/", "")}.js`;
/** Leaves an import as an import, of this file of dist. Sources and dist have the same folders. */
const inDist = (file: string, importer = "") => ({
  id: relative(dirname(importer), file).replaceAll(sep, "/"),
  external: true,
});
const isPackage = (id: string): boolean => /^[@a-z]/.test(id) && !/^doover(\/|$)/.test(id);

/** What an entry hands to the one copy before it loads it. server/peers.ts says why. */
const HAND_IN: Record<string, { import: string; require?: string }> = {
  colyseus: {
    import: `import * as core from "@colyseus/core";
import * as schema from "@colyseus/schema";
import { offerColyseus } from "../server/peers.js";
offerColyseus({ core, schema });
`,
    require: `const core = require("@colyseus/core");
const schema = require("@colyseus/schema");
require("../server/peers.js").offerColyseus({ core, schema });
`,
  },
  // Vitest cannot be required, and tests are declared synchronously, so this cannot wait for a call.
  testing: {
    import: `import { peers } from "../server/peers.js";
if (process.env.VITEST) Object.assign(peers.vitest, await import("vitest").catch(() => ({})));
`,
  },
};

/** The files of dist/entries for one entry, by name. */
function entryFiles(name: string, source: string, exports: string[]): Record<string, string> {
  const from = JSON.stringify(`../${built(source)}`);
  const handIn = HAND_IN[name];
  return {
    // An import would load the copy before anything was handed in: Bun runs CommonJS imports first.
    [`${name}-load.js`]: `exports.load = () => require(${from});\n`,
    [`${name}.mjs`]: `import { load } from "./${name}-load.js";
${handIn?.import ?? ""}${exports.length ? `export const { ${exports.join(", ")} } = ` : ""}load();\n`,
    [`${name}.js`]: `${handIn?.require ?? ""}module.exports = require(${from});\n`,
    [`${name}.d.mts`]: `export * from ${from};\n`,
    [`${name}.d.ts`]: `export * from ${from};\n`,
  };
}

function emit(context: PluginContext, files: Record<string, string>): void {
  for (const [fileName, source] of Object.entries(files))
    context.emitFile({ type: "asset", fileName, source });
}

const oneCopy: Plugin = {
  name: "one-copy",
  resolveId(id, importer) {
    if (id === "../load-vitest.js") return inDist(standIn("vitest"), importer);
    if (id === "../demo/index.js") return false;
    if (id in peers && resolve(importer ?? "") !== resolve("server/load-colyseus.ts"))
      return inDist(standIn(id), importer);
    return importer && isPackage(id) ? false : null;
  },
  generateBundle(_options, bundle) {
    emit(this, { "package.json": JSON.stringify({ type: "commonjs", version }) });
    for (const peer of Object.keys(peers))
      emit(this, {
        [standIn(peer)]: `module.exports = require("../server/peers.js").peers["${peer}"];\n`,
      });
    for (const { name, source } of SOURCES) {
      const { exports } = bundle[built(source)] as { exports: string[] };
      const files = Object.entries(entryFiles(name, source, exports));
      emit(this, Object.fromEntries(files.map(([file, text]) => [`entries/${file}`, text])));
    }
  },
};

/** A game like any other. It is an ES module, as Colyseus 0.18 cannot be required before Node 20.19. */
const demo: Plugin = {
  name: "demo",
  resolveId(id, importer) {
    const entry = SOURCES.find(({ specifier }) => specifier === id);
    if (entry) return inDist(`entries/${entry.name}.mjs`, importer);
    if (id.startsWith("../")) return false;
    return importer && isPackage(id) ? false : null;
  },
  generateBundle() {
    emit(this, { "server/demo/package.json": JSON.stringify({ type: "module" }) });
  },
};

const forBrowsers: Plugin = {
  name: "browser",
  resolveId: (id) => (id === "doover/tape" ? resolve("shared/index.ts") : null),
  generateBundle() {
    emit(this, { "package.json": JSON.stringify({ type: "module" }) });
    for (const source of BROWSER_SOURCES) {
      const from = posix.relative(posix.dirname(`browser/${source}`), built(source));
      emit(this, { [source.replace(/\.ts$/, ".d.ts")]: `export * from "${from}";\n` });
    }
  },
};

/** One file for each source file, so that stacks and profiles name the same places as the source. */
const output = { preserveModules: true, preserveModulesRoot: "." };

rmSync("dist", { recursive: true, force: true });
await build([
  {
    input: [...SOURCES.map(({ source }) => source), ...REACHED_FROM_OUTSIDE],
    platform: "node",
    treeshake: false,
    makeAbsoluteExternalsRelative: false,
    plugins: [oneCopy],
    output: { ...output, dir: "dist", format: "cjs", exports: "named", strict: true },
  },
  {
    input: "server/demo/index.ts",
    treeshake: false,
    makeAbsoluteExternalsRelative: false,
    plugins: [demo],
    output: { ...output, dir: "dist", format: "esm" },
  },
  {
    input: BROWSER_SOURCES,
    external: isPackage,
    treeshake: false,
    plugins: [forBrowsers],
    output: { ...output, dir: "dist/browser", format: "esm" },
  },
]);
