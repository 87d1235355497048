// Reads requests as JSON from standard input and writes the official library's verdict on each.
import { json } from "node:stream/consumers";
import { verify } from "@octokit/webhooks-methods";
import "@shopify/shopify-api/adapters/web-api";
import { ApiVersion, LogSeverity, shopifyApi } from "@shopify/shopify-api";

const { provider, secret, requests } = await json(process.stdin);

const shopify = shopifyApi({
  apiKey: "unused",
  apiSecretKey: secret,
  apiVersion: Object.values(ApiVersion)[0],
  hostName: "localhost",
  isEmbeddedApp: false,
  logger: { level: LogSeverity.Error },
});

const judges = {
  github: async (headers, body) => ({ valid: await verify(secret, body, headers.get("x-hub-signature-256")) }),
  shopify: (headers, rawBody) =>
    shopify.webhooks.validate({ rawBody, rawRequest: new Request("http://localhost/", { method: "POST", headers }) }),
};

const verdicts = await Promise.all(requests.map(({ header, body }) => judges[provider](new Headers(header), body)));
console.log(JSON.stringify(verdicts));
