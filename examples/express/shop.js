// A shop that learns whether its orders are paid from Chasqui's order.reconciled alone. ../README.md shows how to try it.
import express from "express";
import Database from "libsql";
import { Webhook } from "standardwebhooks";

const { WEBHOOK_SECRET, CHASQUI_KEY, CHASQUI_URL, PORT = 8080, SHOP_DB = "shop.db" } = process.env;
if (!WEBHOOK_SECRET) throw new Error("set WEBHOOK_SECRET to the endpoint's whsec_ secret");
const verifier = new Webhook(WEBHOOK_SECRET);

const db = new Database(SHOP_DB);
db.exec(`
  CREATE TABLE IF NOT EXISTS orders (reference TEXT PRIMARY KEY, version INTEGER NOT NULL, state TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS shipments (reference TEXT PRIMARY KEY)`);

// Each version is the whole order, so the highest wins in whatever order they come. The primary key of shipments lets
// an order ship only once. Both commit together, before the answer.
const settle = db.transaction(({ reference, state }, version) => {
  db.prepare(`INSERT INTO orders VALUES (?, ?, ?) ON CONFLICT (reference) DO UPDATE
    SET version = excluded.version, state = excluded.state WHERE excluded.version >= orders.version`).run([reference, version, state]);
  db.prepare(`INSERT INTO shipments SELECT reference FROM orders WHERE reference = ? AND state IN ('paid', 'overpaid')
    ON CONFLICT DO NOTHING`).run([reference]);
});

// Call this at checkout, and send the buyer to pay only once it has succeeded. It is safe to repeat.
async function putOrder({ reference, amount, currency, checkouts = [] }) {
  const answer = await fetch(`${CHASQUI_URL}/v1/orders/${encodeURIComponent(reference)}`, {
    method: "PUT",
    headers: { authorization: `Bearer ${CHASQUI_KEY}`, "content-type": "application/json" },
    body: JSON.stringify({ amount, currency, checkouts }),
    signal: AbortSignal.timeout(10_000),
  });
  if (!answer.ok) throw new Error(`Chasqui answered ${answer.status}: ${await answer.text()}`);
}

const app = express();
// The signature is over the raw bytes, so no JSON parser may come before this route.
app.post("/webhooks", express.raw({ type: "*/*", limit: "16mb" }), (req, res) => {
  let event;
  try {
    event = verifier.verify(req.body, req.headers);
  } catch {
    return res.sendStatus(401);
  }
  // If this throws, the answer is 500 and the event comes again.
  if (event.type === "order.reconciled" && event.order) settle(event.order, event.resource.version);
  res.sendStatus(204);
});
// This stands for your checkout, which takes the amount from the cart and never from the buyer.
app.post("/orders", express.json(), async (req, res) => {
  if (typeof req.body?.reference !== "string") return res.status(400).json({ error: "an order needs a reference" });
  await putOrder(req.body).then(() => res.sendStatus(204), (error) => res.status(502).json({ error: error.message }));
});
app.get("/orders/:reference", (req, res) => {
  const [order] = db.prepare(`SELECT state, (SELECT COUNT(*) FROM shipments WHERE reference = o.reference) AS shipments
    FROM orders o WHERE reference = ?`).all([req.params.reference]);
  return order ? res.json(order) : res.sendStatus(404);
});
app.listen(PORT, "127.0.0.1", (error) => {
  if (error) throw error;
  console.log(`The shop is at http://127.0.0.1:${PORT}`);
});
