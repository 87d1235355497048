// Lets an official client, which checks each answer against its schema, read a mock's lists to their ends.
// It writes a line for each payment.
const [provider, url, token] = process.argv.slice(2);

const all = async (pages) => {
  const entries = [];
  for await (const entry of await pages) entries.push(entry);
  return entries;
};

const readers = {
  async mollie() {
    const { Client, HTTPClient } = await import("mollie-api-typescript");
    // The link to a next page names Mollie's own host, so every request is turned to the mock.
    const fetcher = (request) => fetch(request.url.replace(new URL(request.url).origin, url), { headers: request.headers });
    const mollie = new Client({ serverURL: url, security: { apiKey: token }, httpClient: new HTTPClient({ fetcher }) });
    const list = async (name, pages) => (await all(pages)).flatMap((page) => page.result.embedded[name]);
    const refunds = await list("refunds", mollie.refunds.all({}));
    const chargebacks = await list("chargebacks", mollie.chargebacks.all({}));
    for (const { id } of await list("payments", mollie.payments.list({}))) {
      const { status } = await mollie.payments.get({ paymentId: id });
      const ofPayment = (entry) => entry.paymentId === id;
      const refunded = refunds.filter(ofPayment).reduce((sum, { amount }) => sum + Number(amount.value.replace(".", "")), 0);
      console.log(id, status, refunded, chargebacks.some(ofPayment));
    }
  },
  async square() {
    const { SquareClient } = await import("square");
    const square = new SquareClient({ baseUrl: url, token });
    const disputes = await all(square.disputes.list());
    for (const { id } of await all(square.payments.list({ sortField: "UPDATED_AT", sortOrder: "ASC" }))) {
      const { payment } = await square.payments.get({ paymentId: id });
      console.log(id, payment.status, Number(payment.refundedMoney?.amount ?? 0), disputes.some((d) => d.disputedPayment.paymentId === id));
    }
  },
};

await readers[provider]();
