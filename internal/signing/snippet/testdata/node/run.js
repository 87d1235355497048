const trials = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
const verdicts = trials.map((trial) => {
  // Node's server decodes headers as Latin-1.
  const headers = Object.entries(trial.headers).map(([name, value]) => [name, Buffer.from(value, "base64").toString("latin1")]);
  const { verifyWebhook } = require(`./f${trial.format}.js`);
  return verifyWebhook(trial.secret, Object.fromEntries(headers), Buffer.from(trial.body, "base64"));
});
console.log(JSON.stringify(verdicts));
