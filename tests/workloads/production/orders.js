// An HTTP service that prices an order. usage: orders.js PORT
import http from "node:http";

function priceOrder() {
    const items = Array.from({ length: 2000 }, (_, price) => ({
        name: `item-${(price * 7919) % 1000}`,
        price,
    }));
    items.sort((left, right) => left.name.localeCompare(right.name));
    return JSON.parse(JSON.stringify(items))
        .filter((item) => /-\d*7$/.test(item.name))
        .reduce((sum, item) => sum + item.price, 0);
}

http.createServer((request, response) => response.end(String(priceOrder()))).listen(
    Number(process.argv[2]),
    "127.0.0.1",
);
