// Spends its time in outerLoop > innerLoop, which the test keeps from being inlined.
"use strict";

function innerLoop(seed) {
    let value = seed;
    for (let index = 0; index < 20000; index++) {
        value = (Math.imul(value, value) + index) | 0; // the hot line
    }
    return value;
}

function outerLoop(rounds) {
    let total = 0;
    for (let round = 0; round < rounds; round++) total ^= innerLoop(round);
    return total;
}

const start = process.cpuUsage();
while (process.cpuUsage(start).user < 600000) outerLoop(200);
