// Each kind of bytecode that a comment names is on that line alone. Prints a line, waits for one,
// works, and prints another.
// usage: node --allow-natives-syntax --no-sparkplug bytecodes.cjs
'use strict';
const vm = require('vm');

const NUMBERS = [1, 2, 3, 4, 5, 6, 7, 8];
const STORED = new Int32Array(128);

class Box {
    constructor(value) {
        this.value = value;
    }
}

// Optimized, it has a use for every register.
function crowded(a, b, c, d, e, f, g) {
    return (a * b + c * d + e * f + g * a + (a ^ g) * (b ^ f) * (c ^ e)) & 255;
}

function interpreted(count) {
    let sum = 0;
    for (let i = 0; i < count; i++) {
        sum = sum + crowded(i & 7, 3, 4, 5, i & 3, 7, 8) & 1023; // CallUndefinedReceiver crowded
        sum += NUMBERS[i & 7]; // GetKeyedProperty
        STORED[sum & 127] = sum; // SetKeyedProperty
        sum += new Box(sum).value & 1; // Construct
        for (const number of NUMBERS) sum ^= number; // GetIterator BitwiseXor
        sum += Math.max(sum, 2) & 1; // CallProperty2 MathMax
    }
    return sum;
}

vm.runInThisContext('target => %NeverOptimizeFunction(target)')(interpreted);
console.log();
process.stdin.once('data', () => {
    while (process.cpuUsage().user < 8e5) interpreted(10000);
    console.log();
});
