"""Verifies each webhook, stores it once, and only then answers 2xx. It needs Python 3.9 and nothing else."""
import base64
import hmac
import os
import sqlite3
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = os.environ["WEBHOOK_SECRET"]
ID_HEADER = "webhook-id"
MAX_BODY = 8 << 20


def verify_webhook(secret, headers, body):
    """Checks a Standard Webhooks signature over the body's bytes, exactly as they arrived."""
    sent_at = headers.get("webhook-timestamp", "")
    # Refusing an old time keeps a captured request from being used again.
    if len(sent_at) != 10 or not sent_at.isdecimal() or abs(time.time() - int(sent_at)) > 300:
        return False
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signed = f"{headers.get(ID_HEADER, '')}.{sent_at}.".encode() + body
    expected = b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256"))
    # While a secret is being replaced there are two signatures, and one match is enough.
    return any(hmac.compare_digest(expected, given) for given in headers.get("webhook-signature", "").encode().split())


def store(event_id, body):
    """Commits the event, and returns whether it is new. If this fails, no 2xx goes out and the event comes again."""
    with closing(sqlite3.connect("webhooks.db", timeout=10)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY NOT NULL, body BLOB NOT NULL)")
        return db.execute("INSERT INTO events VALUES (?, ?) ON CONFLICT DO NOTHING", (event_id, body)).rowcount == 1


class Receiver(BaseHTTPRequestHandler):
    timeout = 30

    def do_POST(self):
        length = self.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > MAX_BODY:
            return self.send_error(413, f"Send a Content-Length of at most {MAX_BODY}")
        body = self.rfile.read(int(length))
        if not verify_webhook(SECRET, self.headers, body):
            return self.send_error(401, "The signature is wrong or too old")
        event_id = self.headers[ID_HEADER]
        print("stored" if store(event_id, body) else "duplicate", event_id, flush=True)
        self.send_response(204)
        self.end_headers()


if SECRET.removeprefix("whsec_") in ("", "YOURS"):
    raise SystemExit("Set WEBHOOK_SECRET to your endpoint's secret, or anyone could sign a webhook.")
ThreadingHTTPServer.request_queue_size = 128  # a recovery opens many connections at once
ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 8080))), Receiver).serve_forever()
