import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { install, pack, run, scratch, tool } from "./project.js";

const { devDependencies, exports } = JSON.parse(readFileSync("package.json", "utf8"));
const pinned = (...names: string[]) => names.map((name) => `${name}@${devDependencies[name]}`);
const ENTRIES = Object.keys(exports)
  .filter((path) => !path.endsWith(".json"))
  .map((path) => `doover${path.slice(1)}`);
/** .ci/run names more: one that cannot `require` an ES module, and the newest. */
const NODES = [process.execPath, ...(process.env.DOOVER_TEST_NODES?.split(delimiter) ?? [])];
const COMPILER = {
  target: "es2022",
  strict: true,
  skipLibCheck: true,
  esModuleInterop: true,
  experimentalDecorators: true,
  useDefineForClassFields: false,
  ignoreDeprecations: "6.0",
  typeRoots: [resolve("node_modules/@types")],
  types: ["node"],
};
const tarball = await pack();

describe.each(["0.16", "0.17", "0.18"])("a game on Colyseus %s", (version) => {
  const root = join(scratch, version);
  const doover = (cwd: string, ...args: string[]) =>
    run(cwd, join(root, "node_modules/.bin/doover"), ...args);
  const play = async (cwd: string, command: string, ...args: string[]) => {
    const output = await run(cwd, command, ...args);
    expect(output).toMatch(/^REWOUND tapes\//m);
    return /^REWOUND (.*)/m.exec(output)![1];
  };

  /** A copy of the game, in a folder of its own under the one install. */
  function game(name: string, type: string, module: string, moduleResolution: string) {
    const dir = join(root, name);
    const write = (file: string, text: string) => writeFileSync(join(dir, file), text);
    mkdirSync(dir);
    for (const file of ["room.ts", "main.ts"]) {
      const source = readFileSync(new URL(`game/${file}`, import.meta.url), "utf8");
      write(file, version === "0.16" ? source.replace("@colyseus/sdk", "colyseus.js") : source);
    }
    const room = readFileSync(join(dir, "room.ts"), "utf8");
    write("bare-room.ts", room.replace(/^.*DoOver.*\n/gm, ""));
    write("package.json", JSON.stringify({ type }));
    const compilerOptions = {
      ...COMPILER,
      module,
      moduleResolution,
      rootDir: ".",
      outDir: "build",
    };
    write("tsconfig.json", JSON.stringify({ compilerOptions }));
    return { dir, write };
  }

  beforeAll(async () => {
    mkdirSync(root);
    if (version === "0.18") {
      writeFileSync(join(root, "package.json"), "{}");
      const parts = ["core", "schema", "ws-transport", "sdk"].map((name) => `@colyseus/${name}`);
      await install(root, ...pinned(...parts));
    } else {
      for (const file of ["package.json", "package-lock.json"])
        cpSync(join("test/system/colyseus", version, file), join(root, file));
    }
    await install(root, tarball, ...pinned("tsx", "express"));
  }, 900_000);

  test.each(NODES)("`require` and `import` give the same entries on %s", async (node) => {
    const script = `(async () => {
      // Before Node 20.19, Colyseus 0.17 and 0.18 themselves can only be imported.
      let entries = ${JSON.stringify(ENTRIES)};
      try { require("@colyseus/core"); } catch (error) {
        if (error.code !== "ERR_REQUIRE_ESM" || ${version === "0.16"}) throw error;
        await import("doover/colyseus");
        entries = entries.filter((entry) => entry !== "doover/colyseus");
      }
      for (const entry of entries)
        assert.deepStrictEqual({ ...require(entry) }, { ...(await import(entry)) });
      assert.strictEqual(require("doover/tape").DoOverError, require("doover").DoOverError);
      console.log(Object.keys(require("doover/testing")).join());
    })()`;
    expect(await run(root, node, "-e", script)).toContain("verifyRewind");
  });

  test("as CommonJS it compiles with moduleResolution node, rewinds, and replays", async () => {
    const { dir, write } = game("commonjs", "commonjs", "commonjs", "node");
    write(
      "types.ts",
      `import { Race } from "./room.js";
       ${ENTRIES.map((entry) => `import type {} from "${entry}";`).join("")}
       // @ts-expect-error A type that has fallen back to \`any\` would allow this.
       export const wrong = (room: Race) => room.doover.noSuchMethod();`,
    );
    await run(dir, tool("tsc"));
    const tape = await play(dir, process.execPath, "build/main.js");
    expect(readFileSync(join(dir, "tapes/.gitignore"), "utf8")).toMatch(/^\*$/m);
    const replayed = await doover(dir, "replay", tape, "--room", "room.ts", "--strict");
    expect(JSON.parse(replayed).replay.divergence).toBe(null);

    // The process has loaded the other build of Colyseus first, through DoOver's ES module entry.
    write("both.mjs", 'import "doover/colyseus"; await import("./build/main.js");');
    await play(dir, process.execPath, "both.mjs");
  });

  describe.each([
    ["commonjs", "cjs"],
    ["module", "esm"],
  ])("with type %s", (type, format) => {
    let dir: string, write: (file: string, text: string) => void;
    beforeAll(() => void ({ dir, write } = game(format, type, "nodenext", "nodenext")));

    test("it rewinds under tsx", () => play(dir, join(root, "node_modules/.bin/tsx"), "main.ts"));

    test.each(["room.ts", "bare-room.ts"])("`doover check` checks %s", async (file) => {
      expect(await doover(dir, "check", file, "--ticks", "40", "--rewinds", "2")).toContain(
        "Race rewinds whole",
      );
    });

    test("doover/testing verifies a room that does not import DoOver", async () => {
      write(
        "verify.ts",
        `import { verifyRewind } from "doover/testing";
         import { Race } from "./bare-room.js";
         verifyRewind(Race, { ticks: 40, rewinds: 2 }).then(({ ok }) => console.log("ok", ok));`,
      );
      expect(await run(dir, join(root, "node_modules/.bin/tsx"), "verify.ts")).toContain("ok true");
    });

    test("it rewinds bundled and minified, away from node_modules", async () => {
      const out = join(scratch, `bundle-${version}-${format}`);
      const file = format === "esm" ? "main.mjs" : "main.cjs";
      // Any ES module bundle of Colyseus needs this, for `ws`.
      const banner = `--banner:js=import { createRequire } from "node:module"; const require = createRequire(import.meta.url);`;
      const flags = ["--bundle", "--minify", "--platform=node", `--format=${format}`];
      if (format === "esm") flags.push(banner);
      await run(dir, tool("esbuild"), "main.ts", ...flags, `--outfile=${join(out, file)}`);
      await play(out, process.execPath, file);
    });
  });

  if (version !== "0.18")
    test("`doover demo` says that it needs a newer Colyseus", async () => {
      await expect(doover(root, "demo", "--port", "0")).rejects.toThrow("needs Colyseus 0.18");
    });

  test("another install's `doover check` hands over to the game's own", async () => {
    const { dir } = game("other-install", "commonjs", "nodenext", "nodenext");
    const other = resolve("dist/server/cli/main.js");
    const args = ["check", "room.ts", "--ticks", "40", "--rewinds", "2"];
    expect(await run(dir, process.execPath, other, ...args)).toContain("Race rewinds whole");
  });
});

test("`replay` declares a test when vitest imports the built entry", async () => {
  const dir = join(scratch, "0.18", "vitest");
  mkdirSync(dir);
  // The locked one, since an install would bring whatever its many dependencies have released since.
  symlinkSync(resolve("node_modules/vitest"), join(scratch, "0.18/node_modules/vitest"));
  writeFileSync(join(dir, "package.json"), "{}");
  writeFileSync(
    join(dir, "a.test.mjs"),
    'import { replay } from "doover/testing"; replay("the declared test", class {}, "none.tape");',
  );
  expect(await run(dir, tool("vitest"), "list")).toContain("the declared test");
});
