// Spends its time in one optimised function, with lines of its own and lines of another script.
"use strict";

const borrowed = require("vm").runInThisContext(
    "(value) => Math.imul(Math.imul(value, value) ^ (value >>> 7), value | 1)",
    { filename: "borrowed.js" },
);

function mixedLoop(seed) {
    let value = seed;
    for (let index = 0; index < 20000; index++) {
        value = borrowed(value);
        value = (Math.imul(value, value) + index) | 0;
    }
    return value;
}

const start = process.cpuUsage();
for (let round = 0; process.cpuUsage(start).user < 600000; round++) mixedLoop(round);
