package provider

import (
	"bytes"
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var gitHub = kind{name: "github", newReader: gitHubReader, headerPrefixes: []string{"X-Github-"}}

func gitHubReader(_ webhook.SourceSettings, secrets []string) (reader, error) {
	return func(r Request, _ time.Time) (webhook.Arrival, error) {
		signature, ok := strings.CutPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
		if !ok {
			return webhook.Arrival{}, unsigned("the header X-Hub-Signature-256")
		}
		if err := verifyHMAC(secrets, []string{signature}, inHex, r.Body); err != nil {
			return webhook.Arrival{}, err
		}
		payload := r.Body
		if bytes.HasPrefix(payload, []byte("payload=")) { // a hook that is set to send forms
			form, _ := url.ParseQuery(string(payload))
			payload = []byte(form.Get("payload"))
		}
		return webhook.Arrival{
			EventID: r.Header.Get("X-Github-Delivery"),
			Type:    refined(r.Header.Get("X-Github-Event"), field(payload, "action")),
			Account: cmp.Or(field(payload, "repository.owner.login"), field(payload, "organization.login"), field(payload, "installation.account.login")),
		}, nil
	}, nil
}

// refined joins a topic and its action, as in "issues.opened", unless the action would spoil the type.
func refined(topic, action string) string {
	if joined := topic + "." + action; topic != "" && action != "" && webhook.IsProviderType(joined) {
		return joined
	}
	return topic
}
