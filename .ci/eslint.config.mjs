import js from "@eslint/js";

// tsc knows which globals exist.
export default [js.configs.recommended, { rules: { "no-undef": "off" } }];
