"""An HTTP service that prices an order. usage: orders.py PORT"""
import http.server
import json
import re
import sys


def price_order():
    items = [{"name": f"item-{number * 7919 % 1000}", "price": number} for number in range(800)]
    items = json.loads(json.dumps(sorted(items, key=lambda item: item["name"])))
    return sum(item["price"] for item in items if re.search(r"-\d*7$", item["name"]))


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(str(price_order()).encode())


http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
