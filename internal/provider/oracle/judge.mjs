// Reads requests as JSON from standard input and writes the official library's verdict on each.
import { json } from "node:stream/consumers";

const { provider, secret, url, requests } = await json(process.stdin);

// Each loads its own library, since some take seconds to load.
const judges = {
  async github() {
    const { verify } = await import("@octokit/webhooks-methods");
    return async (headers, body) => ({ valid: await verify(secret, body, headers.get("x-hub-signature-256")) });
  },
  async shopify() {
    await import("@shopify/shopify-api/adapters/web-api");
    const { ApiVersion, LogSeverity, shopifyApi } = await import("@shopify/shopify-api");
    const shopify = shopifyApi({
      apiKey: "unused",
      apiSecretKey: secret,
      apiVersion: Object.values(ApiVersion)[0],
      hostName: "localhost",
      isEmbeddedApp: false,
      logger: { level: LogSeverity.Error },
    });
    return (headers, rawBody) =>
      shopify.webhooks.validate({ rawBody, rawRequest: new Request("http://localhost/", { method: "POST", headers }) });
  },
  async adyen() {
    const { hmacValidator } = (await import("@adyen/api-library")).default;
    const isSigned = ({ NotificationRequestItem: item }) => new hmacValidator().validateHMAC(item, secret);
    return (_, body) => ({ valid: JSON.parse(body).notificationItems.every(isSigned) });
  },
  async mollie() {
    const { InvalidSignatureException, SignatureValidator } = await import("mollie-api-typescript");
    return async (headers, body) => {
      try {
        return { valid: await SignatureValidator.validate(body, secret, headers.get("x-mollie-signature")?.split(",")) };
      } catch (error) {
        if (error instanceof InvalidSignatureException) return { valid: false };
        throw error;
      }
    };
  },
  async square() {
    const { WebhooksHelper } = await import("square");
    return async (headers, requestBody) => ({
      valid: await WebhooksHelper.verifySignature({
        requestBody,
        signatureHeader: headers.get("x-square-hmacsha256-signature"),
        signatureKey: secret,
        notificationUrl: url,
      }),
    });
  },
};

const judge = await judges[provider]();
console.log(JSON.stringify(await Promise.all(requests.map(({ header, body }) => judge(new Headers(header), body)))));
