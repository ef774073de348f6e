import { readdirSync, readFileSync } from "node:fs";

import js from "@eslint/js";
import globals from "globals";

// Replay's injected scripts are joined into one function, so each sees the others' top-level names.
const injected = "src/backtrail/replay/injected";
const sharedNames = readdirSync(injected)
  .map((name) => readFileSync(`${injected}/${name}`, "utf8"))
  .flatMap((source) => [...source.matchAll(/^(?:async )?(const|let|function)\*? (\w+)/gm)])
  .map(([, kind, name]) => [name, kind === "let" ? "writable" : "readonly"]);

export default [
  { ignores: [".venv/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" },
  },
  { files: ["src/backtrail/capture/extension/webextension/**"], languageOptions: { globals: globals.webextensions } },
  {
    files: [`${injected}/*.js`],
    languageOptions: {
      sourceType: "script",
      globals: { install: "readonly", settings: "readonly", ...Object.fromEntries(sharedNames) },
    },
    rules: {
      "no-redeclare": ["error", { builtinGlobals: false }],
      "no-unused-vars": ["error", { vars: "local" }],
    },
  },
];
