import js from "@eslint/js";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

const rules = {
  // tsc knows the browser's globals.
  "no-undef": "off",
  "no-eval": "error",
  "no-restricted-properties": [
    "error",
    ...MARKUP.map((property) => ({ property, message: "Data stays text: use dom.js." })),
  ],
  eqeqeq: ["error", "always", { null: "ignore" }],
  "prefer-const": "error",
};

export default [js.configs.recommended, { rules }];
