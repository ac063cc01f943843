// An HTTP server that renders pages, and a client of it in a process of its own.
// usage: node shop.cjs SECONDS. It prints the milliseconds in response.end, and all its busy ones.
'use strict';
const {spawn} = require('child_process');
const http = require('http');
const zlib = require('zlib');

const ITEMS = Array.from({length: 300}, (_, id) => ({id, name: `<item ${id * 7919 % 1009}>`}));
let millisecondsInEnd = 0;

function escape(text) {
    return text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function choose(query) {
    return ITEMS.filter((item) => item.id % 7 === query % 7)
        .sort((left, right) => (left.name < right.name ? -1 : 1));
}

function render(items) {
    return items.map((item) => `<li id="${item.id}">${escape(item.name)}</li>`).join('\n');
}

async function answer(request, response) {
    const query = Number(new URL(request.url, 'http://shop').searchParams.get('q'));
    const items = await Promise.resolve(choose(query));
    const body = query % 2 ? render(items) : JSON.stringify(items);
    const bytes = query % 16 ? body : zlib.gzipSync(body);
    const start = performance.now();
    response.end(bytes);
    millisecondsInEnd += performance.now() - start;
}

function browse(port, seconds) {
    let query = 0;
    const agent = new http.Agent({keepAlive: true});
    const next = () => http.get({host: '127.0.0.1', port, path: `/?q=${query++}`, agent},
                                (page) => page.resume().on('end', next));
    Array.from({length: 64}, next);
    setTimeout(process.exit, 1000 * seconds);
}

function serve(seconds) {
    process.on('exit',
               () => console.log(millisecondsInEnd, performance.eventLoopUtilization().active));
    const server = http.createServer(answer).listen(0, '127.0.0.1', () => {
        spawn(process.execPath, [__filename, seconds, server.address().port], {stdio: 'inherit'})
            .on('exit', process.exit);
    });
}

const [seconds, port] = process.argv.slice(2);
if (port)
    browse(port, seconds);
else
    serve(seconds);
