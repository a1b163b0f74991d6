import js from "@eslint/js";
import { createTypeScriptImportResolver } from "eslint-import-resolver-typescript";
import { importX } from "eslint-plugin-import-x";
import tseslint from "typescript-eslint";

const forbid = (...patterns) => ({ "no-restricted-imports": ["error", { patterns }] });
const node = { regex: "^node:", message: "This code also runs in browsers." };
const colyseus = {
  regex: "^@colyseus/",
  message: "Only the plugin, replays and the demo import Colyseus.",
};
const server = { regex: "(^|/)server/", message: "Imports go server → shared ← client." };
const client = { regex: "^\\..*/client/", message: "Imports go server → shared ← client." };
const inner = {
  regex: "^\\.\\./(?!demo/|http/static|\\.\\./shared/demo/)",
  message: "The demo uses only the public entries.",
};

/** From the bottom up. A folder imports only those before it, type imports included. */
const LAYERS = [
  ...["world", "timeline", "tape", "playback", "ghost", "wire", "watch"].map(
    (name) => `shared/${name}`,
  ),
  ...["scheduling", "time", "stores", "graph", "rebuild", "schema", "history"].map(
    (name) => `server/${name}`,
  ),
  ...["control", "gateway", "api", "rounds", "engines", "colyseus", "replay"].map(
    (name) => `server/${name}`,
  ),
  ...["resume", "hand-over", "input-recorder", "testing", "http", "demo", "cli"].map(
    (name) => `server/${name}`,
  ),
];
const layerZones = LAYERS.slice(0, -1).map((target, i) => ({
  target,
  from: LAYERS.slice(i + 1),
  message: "A folder imports only the layers below it. docs/architecture.md lists them.",
}));

export default tseslint.config(
  { ignores: ["dist", "tapes"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    rules: {
      "@typescript-eslint/no-unused-vars": [
        "error",
        { argsIgnorePattern: "^_", ignoreRestSiblings: true },
      ],
    },
  },
  {
    files: ["{shared,server,client}/**/*.ts"],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { "import-x": importX },
    settings: {
      "import-x/extensions": [".ts"],
      "import-x/parsers": { "@typescript-eslint/parser": [".ts"] },
      "import-x/resolver-next": [createTypeScriptImportResolver()],
    },
    rules: {
      "import-x/no-restricted-paths": ["error", { zones: layerZones }],
      "import-x/no-cycle": ["error", { ignoreExternal: true }],
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-floating-promises": "error",
    },
  },
  {
    files: ["shared/**/*.ts"],
    rules: {
      ...forbid(node, colyseus, server, client),
      "no-restricted-globals": ["error", "window", "document", "process", "Buffer"],
    },
  },
  { files: ["client/**/*.ts"], rules: forbid(node, colyseus, server) },
  { files: ["client/demo/**/*.ts"], rules: forbid(node, server, inner) },
  { files: ["server/**/*.ts"], rules: forbid(colyseus, client) },
  {
    files: ["server/{colyseus,replay,resume,hand-over}/**/*.ts"],
    rules: forbid(client),
  },
  // These name a room in their types, but must load without Colyseus.
  {
    files: ["server/{testing,cli}/**/*.ts"],
    rules: forbid({ ...colyseus, allowTypeImports: true }, client),
  },
  // The Node entry of a client's code, which gives it files and a faster inflate.
  { files: ["server/watch.ts"], rules: forbid(colyseus) },
  { files: ["server/demo/**/*.ts"], rules: forbid(client, inner) },
  { files: ["test/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
);
