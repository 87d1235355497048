"""A shop that learns whether its orders are paid from Chasqui's order.reconciled alone.

It needs only Python's standard library. ../README.md shows how to try it.
"""

import base64
import hmac
import json
import os
import re
import sqlite3
import sys
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.parse import quote, unquote
from urllib.request import Request, urlopen

KEY = base64.b64decode(os.environ.get("WEBHOOK_SECRET", "").removeprefix("whsec_"), validate=True)
if not KEY:  # Anyone could sign with an empty key.
    sys.exit("set WEBHOOK_SECRET to the endpoint's whsec_ secret")
MAX_BODY = 16 << 20
SCHEMA = """
    CREATE TABLE IF NOT EXISTS orders (reference TEXT PRIMARY KEY, version INTEGER NOT NULL, state TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS shipments (reference TEXT PRIMARY KEY)"""


def database():
    return closing(sqlite3.connect(os.environ.get("SHOP_DB", "shop.db"), timeout=10))


def is_signed(headers, body):
    """The body must be the raw bytes. The timestamp keeps a captured request from being sent again later."""
    event_id, timestamp = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if not event_id or not re.fullmatch("[0-9]{1,12}", timestamp) or abs(time.time() - int(timestamp)) > 300:
        return False
    expected = b"v1," + base64.b64encode(hmac.digest(KEY, f"{event_id}.{timestamp}.".encode() + body, "sha256"))
    # There are several signatures while a secret is rotated. Comparing with == would leak ours through its timing.
    return any(hmac.compare_digest(expected, given) for given in headers.get("webhook-signature", "").encode().split())


def settle(order, version):
    """Each version is the whole order, so the highest wins. The primary key of shipments lets it ship only once."""
    with database() as db, db:  # Both statements commit together, before the answer.
        db.execute(
            """INSERT INTO orders VALUES (?, ?, ?) ON CONFLICT (reference) DO UPDATE
            SET version = excluded.version, state = excluded.state WHERE excluded.version >= orders.version""",
            (order["reference"], version, order["state"]))
        db.execute(
            """INSERT INTO shipments SELECT reference FROM orders WHERE reference = ? AND state IN ('paid', 'overpaid')
            ON CONFLICT DO NOTHING""", (order["reference"],))


def put_order(reference, amount, currency, checkouts=()):
    """Call this at checkout, and send the buyer to pay only once it has succeeded. It is safe to repeat."""
    request = Request(
        f"{os.environ['CHASQUI_URL']}/v1/orders/{quote(reference, safe='')}", method="PUT",
        headers={"Authorization": f"Bearer {os.environ['CHASQUI_KEY']}", "Content-Type": "application/json"},
        data=json.dumps({"amount": amount, "currency": currency, "checkouts": checkouts}).encode())
    try:
        urlopen(request, timeout=10).close()
    except HTTPError as refusal:
        raise OSError(f"Chasqui answered {refusal.code}: {refusal.read().decode()}") from None


class Shop(BaseHTTPRequestHandler):
    timeout = 30

    def do_POST(self):
        length = self.headers.get("content-length", "0")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > MAX_BODY:
            return self.answer(413, {"error": "the body is too large"})
        body = self.rfile.read(int(length))
        if self.path == "/webhooks":
            return self.take_webhook(body)
        if self.path == "/orders":
            return self.check_out(body)
        self.answer(404)

    def take_webhook(self, body):
        if not is_signed(self.headers, body):
            return self.answer(401)
        event = json.loads(body)
        if event["type"] == "order.reconciled" and "order" in event:
            settle(event["order"], event["resource"]["version"])  # If this raises, the event comes again.
        self.answer(204)

    def check_out(self, body):
        """This stands for your checkout, which takes the amount from the cart and never from the buyer."""
        try:
            put_order(**json.loads(body))
        except (TypeError, ValueError):
            return self.answer(400, {"error": "an order needs a reference, an amount and a currency"})
        except OSError as failure:
            return self.answer(502, {"error": str(failure)})
        self.answer(204)

    def do_GET(self):
        with database() as db:
            row = db.execute(
                """SELECT state, (SELECT COUNT(*) FROM shipments WHERE reference = o.reference)
                FROM orders o WHERE reference = ?""", (unquote(self.path.removeprefix("/orders/")),)).fetchone()
        if not row:
            return self.answer(404)
        self.answer(200, {"state": row[0], "shipments": row[1]})

    def answer(self, status, content=None):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        if content:
            self.wfile.write(json.dumps(content).encode())


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # With the default of 5, a burst of webhooks would wait for seconds to connect.


if __name__ == "__main__":
    with database() as db:
        db.executescript(SCHEMA)
    server = Server(("127.0.0.1", int(os.environ.get("PORT", 8080))), Shop)
    print(f"The shop is at http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
