// Scenes whose true stacks are known: each call is on a line that names what it calls, if only in a
// comment. It prints a line, waits for one, and plays each scene for so much CPU time. Then it
// prints another, and waits again.
// usage: node scenes.cjs MILLISECONDS SCENE...
'use strict';
const crypto = require('crypto');
const fs = require('fs');
const vm = require('vm');
const {Worker, isMainThread, workerData} = require('worker_threads');

function work(count) {
    let state = 1;
    for (let i = 0; i < count; i++) state = (Math.imul(state, 31) + i) & 0xffffff; // hot
    return state;
}

function heavy(count) {
    return work(3 * count) + 1;
}

function light(count) {
    return work(count) + 1;
}

function split() {
    // Of random lengths, so that no rhythm of the sampler's fits them.
    const count = 5000 + Math.floor(Math.random() * 5000);
    const first = heavy(count);
    return first + light(count);
}

function inner(value) {
    return Math.sqrt(value) / (value + 1) % 0.7;
}

function middle(value) {
    return inner(value) + 1;
}

function inlined() {
    let sum = 0;
    for (let i = 0; i < 2000; i++)
        sum += middle(i);
    return sum;
}

function descend(depth) {
    if (depth === 1)
        return work(400000) + 1;
    return descend(depth - 1) + 1;
}

function deep() {
    return descend(700);
}

// With those of Node.js itself, that makes more than 32 frames.
function steady() {
    return descend(20);
}

// So many kinds that no call of these is inlined, and most of the time goes on entering and leaving.
class Shape {
    constructor(side) {
        this.side = side;
    }
}
const KINDS = [
    class extends Shape { area() { return this.side; } },
    class extends Shape { area(scale) { return this.side * scale; } },
    class extends Shape { area(scale, spare, other) { return spare === other ? scale : 0; } },
    class extends Shape { area() { return arguments.length; } },
    class extends Shape { area(...rest) { return rest.length; } },
    class extends Shape { area() { return 6; } },
];
const SHAPES = KINDS.map((Kind, index) => new Kind(index));

function measure(shape) {
    return shape.area(2) + shape.side;
}

function calls() {
    let sum = 0;
    for (let i = 0; i < 5000; i++)
        sum += measure(SHAPES[i % SHAPES.length]);
    return sum;
}

function compare(left, right) {
    return left - right;
}

function revive(key, value) {
    return work(300) && value;
}

const NUMBERS = Array.from({length: 1000}, (_, i) => i * 7919 % 1009);
const DOCUMENT = JSON.stringify(NUMBERS.slice(0, 200));
const BLOCK = Buffer.alloc(1 << 16);

function callbacks() {
    NUMBERS.slice().sort(compare); // compare()
    JSON.parse(DOCUMENT, revive); // revive()
    return crypto.createHash('sha512').update(BLOCK).digest();
}

function fail(value) {
    throw value;
}

function exceptions() {
    try {
        fail(new Error('expected'));
    } catch (error) {
        return error;
    }
}

const TEXT = 'abcdefghij'.repeat(300) + '@';

function patterns() {
    const found = /[a-j]{1,40}\d/.test(TEXT);
    return found + TEXT.replace(/[a-j]{1,40}\d|@/g, '!');
}

// (func $spin (param $n i32) (call $back) (loop (br_if 0 (local.tee $n (i32.sub $n 1)))))
const MODULE = new Uint8Array([
    0, 97, 115, 109, 1, 0, 0, 0, 1, 8, 2, 96, 0, 0, 96, 1, 127, 0, 2, 7, 1, 1, 109, 1, 98, 0, 0,
    3, 2, 1, 1, 7, 8, 1, 4, 115, 112, 105, 110, 0, 1,
    10, 18, 1, 16, 0, 16, 0, 3, 64, 32, 0, 65, 1, 107, 34, 0, 13, 0, 11, 11]);
let instance;

function back() {
    work(20000);
}

function assembly() {
    instance ??= new WebAssembly.Instance(new WebAssembly.Module(MODULE), {m: {b: back}});
    instance.exports.spin(50000); // back()
}

// Each function is soon dead, so that others take the places of its records and its code.
let made = 0;

function even(source) {
    return vm.runInThisContext(source, {filename: 'made'})(work); // ofEven()
}

function odd(source) {
    return vm.runInThisContext(source, {filename: 'made'})(work); // ofOdd()
}

const kept = [];

function garbage() {
    const body = `(step) { let sum = ${made++};
        for (let i = 0; i < 20000; i++) sum += [step(2)].length; return sum; })`;
    kept[made % 40] = Array.from(NUMBERS, String);
    if (made % 50 === 0)
        global.gc();
    if (made % 2)
        return odd(`(function ofOdd${body}`);
    return even(`(function ofEven${body}`);
}

// The caller is given up while the call is under way, and goes on for long in that state.
const settings = {};

function upset(isLast) {
    if (isLast)
        settings.Shape.prototype.scale = () => 2;
    return work(isLast ? 3000000 : 1);
}

function deoptimized() {
    settings.Shape = class { scale() { return 1; } };
    const run = vm.runInThisContext(`(function ofUpset(shape, step, isLast) { // ${made++}
        const through = (last) => step(last) + shape.scale();
        let sum = 0;
        for (let i = 300000; i >= 0; i--) sum += through(i === 0);
        return sum; })`, {filename: 'made'});
    return run(new settings.Shape(), upset); // ofUpset()
}

function größe() {
    return work(10000) + 1;
}

const holder = {};
holder.member = function() {
    return größe() + 1;
};

function* produce() {
    yield holder.member();
}

function names() {
    return [1].map(() => produce().next()); // (anonymous)()
}

function asleep() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60000);
}

const SCENES = {split, inlined, deep, calls, callbacks, exceptions, patterns, assembly, garbage,
                deoptimized, names, asleep, steady};

function play(scene, milliseconds) {
    const start = process.cpuUsage();
    for (let used = {user: 0, system: 0}; used.user + used.system < 1000 * milliseconds;) {
        for (let i = 0; i < 10; i++)
            SCENES[scene](); // any scene
        used = process.cpuUsage(start);
    }
}

function meet(line) {
    fs.writeSync(1, line);
    fs.readSync(0, Buffer.alloc(1));
}

function main(milliseconds, ...scenes) {
    const finished = new Int32Array(new SharedArrayBuffer(4));
    let workers = 0;
    meet('ready\n');
    for (const scene of scenes) {
        if (scene === 'worker') {
            new Worker(__filename, {workerData: {milliseconds, finished}}).unref();
            workers++;
        } else {
            play(scene, milliseconds);
        }
    }
    while (Atomics.load(finished, 0) < workers)
        Atomics.wait(finished, 0, Atomics.load(finished, 0), 10);
    meet('done\n');
}

if (isMainThread) {
    main(...process.argv.slice(2));
} else {
    play('split', workerData.milliseconds);
    Atomics.add(workerData.finished, 0, 1);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0);
}
