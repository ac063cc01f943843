// Spends its time on entering and leaving innerCall, from outerLoop.
"use strict";

function innerCall(value) {
    return value + 1;
}

function outerLoop(rounds) {
    let total = 0;
    for (let round = 0; round < rounds; round++) total ^= innerCall(round);
    return total;
}

const start = process.cpuUsage();
while (process.cpuUsage(start).user < 600000) outerLoop(20000);
