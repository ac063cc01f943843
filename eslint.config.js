import css from "@eslint/css";
import js from "@eslint/js";
import globals from "globals";

const message = "Names come from the target: build elements, so that they stay text.";
const parsesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
    { ignores: ["build/"] },
    {
        files: ["**/*.{js,cjs}"],
        languageOptions: { globals: globals.browser },
        rules: {
            ...js.configs.recommended.rules,
            eqeqeq: "error",
            "max-lines": ["error", 500],
            "no-eval": "error",
            "no-implied-eval": "error",
            "no-new-func": "error",
            "no-restricted-properties": [
                "error",
                ...parsesMarkup.map((property) => ({ property, message })),
                { object: "document", property: "write", message },
            ],
            "no-shadow": "error",
            "no-var": "error",
            "prefer-const": ["error", { destructuring: "all" }],
        },
    },
    { files: ["tests/**/*.{js,cjs}"], languageOptions: { globals: globals.node } },
    {
        files: ["**/*.css"],
        language: "css/css",
        plugins: { css },
        rules: {
            ...css.configs.recommended.rules,
            // The variables are in theme.css, and the rule reads one file at a time.
            "css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
            "css/use-baseline": ["error", { available: 2024 }],
        },
    },
];
