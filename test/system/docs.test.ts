import { existsSync, readFileSync, readdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const pages = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

/**
 * Each `ts` block as a module of its own. What it takes for granted is in docs-context.d.ts.
 * One that begins with `// name.ts` has that name, so that another can import it.
 */
function examples() {
  const files = new Map<string, string>();
  for (const page of pages) {
    const text = readFileSync(page, "utf8");
    for (const { 1: code, index } of text.matchAll(/^```ts\n(.*?)^```/gms)) {
      const line = text.slice(0, index).split("\n").length;
      const name = /^\/\/ (\w+\.ts)\n/.exec(code)?.[1] ?? `${page.replace(/\W/g, "_")}_${line}.ts`;
      // An example of options alone stands for a line in a room's class.
      const source = code.replace(/^DoOver\.attach\(this/m, "DoOver.attach(new Arena()");
      files.set(resolve("test/system", name), `${source}\nexport {};\n`);
    }
  }
  return files;
}

test("the manual's code examples compile against the built package", () => {
  const files = examples();
  const options = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    types: ["node"],
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2023,
  };
  const host = ts.createCompilerHost(options);
  const { readFile, fileExists } = host;
  host.readFile = (name) => files.get(name) ?? readFile(name);
  host.fileExists = (name) => files.has(name) || fileExists(name);
  const program = ts.createProgram(
    [...files.keys(), resolve("test/system/docs-context.d.ts")],
    options,
    host,
  );
  const problems = ts
    .getPreEmitDiagnostics(program)
    .map((problem) => ts.formatDiagnostic(problem, host).trim());
  expect(files.size).toBeGreaterThan(20);
  expect(problems).toEqual([]);
});

test("every link in the manual leads to a file", () => {
  const broken = pages.flatMap((page) =>
    [...readFileSync(page, "utf8").matchAll(/\]\((?!https?:|#)([^)#\s]+)/g)]
      .filter(([, target]) => !existsSync(resolve(dirname(page), target)))
      .map(([, target]) => `${page}: ${target}`),
  );
  expect(broken).toEqual([]);
});

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page: string) {
  const prose = readFileSync(page, "utf8").replace(/^```.*?^```/gms, "");
  return [...prose.matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("every link to a section leads to a heading", () => {
  const broken = pages.flatMap((page) =>
    [...readFileSync(page, "utf8").matchAll(/\]\(([\w./-]+\.md)?#([^)\s]+)\)/g)]
      .filter(
        ([, file, anchor]) =>
          !anchorsOf(file ? resolve(dirname(page), file) : page).includes(anchor),
      )
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});
