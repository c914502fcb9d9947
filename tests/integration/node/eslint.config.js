"use strict";

const globals = Object.fromEntries(["Buffer", "clearInterval", "process", "setInterval"].map((name) => [name, false]));

module.exports = [require("@eslint/js").configs.recommended, { languageOptions: { sourceType: "commonjs", globals } }];
