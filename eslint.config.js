import js from "@eslint/js";
import globals from "globals";

const PAGE = "crates/server/src/console/page/**/*.js";
const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-eval": "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: [PAGE], languageOptions: { globals: globals.node } },
  { files: [PAGE, "tests/browser/**/*.js"], languageOptions: { globals: globals.browser } },
  {
    files: [PAGE],
    rules: {
      "no-restricted-properties": ["error", ...MARKUP_SINKS.map((property) => ({ property, message: "Build elements with `h`." }))],
    },
  },
];
