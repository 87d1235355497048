package mistakes

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/cli"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// place is where a mistake has been made. The operator finds it only if a problem's text sends them there.
type place int

const (
	nowhere     place = iota // A command alone undoes it, or it needs no repair.
	inReach                  // the receiver, or what an attempt's failure names on the way to it
	inStatus                 // of an endpoint
	inLimits                 // of an endpoint or a source
	inSelection              // which endpoints a tenant has, and which events they take
	inSigning                // of a source's webhooks
	inLookups                // a source's other settings, and its existence
	inPublisher
	inCheckout // the shop's code that puts orders
	inMaxBody
	inProxy
	inOutbox
)

// remedy is what the text of one kind of problem tells a person to do, beside running its command.
type remedy struct {
	look         []place
	then         func(*world)
	acknowledges bool
}

func at(places ...place) []place { return places }

var remedies = map[webhook.ProblemKind]remedy{
	webhook.ProblemEndpointFailing:     {look: at(inReach)},
	webhook.ProblemEndpointPaused:      {},
	webhook.ProblemEndpointBehind:      {look: at(inLimits)},
	webhook.ProblemEndpointDisabled:    {look: at(inReach, inStatus)},
	webhook.ProblemEndpointChallenged:  {look: at(inReach)},
	webhook.ProblemEventRefused:        {look: at(inReach)},
	webhook.ProblemDeliveriesFailed:    {look: at(inReach)},
	webhook.ProblemCertificateExpiring: {look: at(inReach)},
	webhook.ProblemTypeMistyped:        {look: at(inSelection, inPublisher), then: (*world).publishMistypedAgain},
	webhook.ProblemFilterMistyped:      {look: at(inSelection), acknowledges: true},
	webhook.ProblemSourceFailing:       {look: at(inLookups)},
	webhook.ProblemSourceRefusing:      {look: at(inSigning), then: (*world).notifyAgain},
	webhook.ProblemWebhookTooLarge:     {look: at(inMaxBody), then: (*world).notifyAgain, acknowledges: true},
	webhook.ProblemSourceBehind:        {look: at(inLimits)},
	webhook.ProblemNoLookups:           {look: at(inLookups)},
	webhook.ProblemNoPaymentIDs:        {look: at(inLookups)},
	webhook.ProblemLookupFailing:       {look: at(inLookups)},
	webhook.ProblemUnknownStatus:       {look: at(inLookups), then: (*world).watchAll},
	webhook.ProblemAmountUnread:        {look: at(inLookups), then: (*world).watchAll},
	webhook.ProblemPaymentsUnheard:     {look: at(inSelection)},
	webhook.ProblemSourceMissing:       {look: at(inLookups), then: (*world).watchAll},
	webhook.ProblemPaymentsAbandoned:   {look: at(inLookups), then: (*world).watchAll, acknowledges: true},
	webhook.ProblemTenantMistyped:      {look: at(inPublisher), then: (*world).publishAgain, acknowledges: true},
	webhook.ProblemWrongEnvironment:    {look: at(inPublisher), then: (*world).publishAgain, acknowledges: true},
	webhook.ProblemVersionIgnored:      {look: at(inPublisher), then: (*world).publishAgain, acknowledges: true},
	webhook.ProblemOrdersUnheard:       {look: at(inSelection)},
	webhook.ProblemOrderOverpaid:       {look: at(inCheckout), then: (*world).putOrdersAgain},
	webhook.ProblemOrderPartlyPaid:     {look: at(inCheckout), then: (*world).putOrdersAgain},
	webhook.ProblemPaymentMoved:        {look: at(inCheckout), then: (*world).putOrdersAgain},
	webhook.ProblemMoneyUncounted:      {look: at(inCheckout), then: (*world).putOrdersAgain},
	webhook.ProblemPaymentWithoutOrder: {look: at(inCheckout), then: (*world).putOrdersAgain},
	webhook.ProblemHold:                {},
	webhook.ProblemProxyDown:           {look: at(inProxy)},
	webhook.ProblemOutboxDown:          {look: at(inOutbox)},
	webhook.ProblemOutboxRefused:       {look: at(inPublisher), then: (*world).correctOutbox},
}

// remedyAll does what each problem says. The mistake itself is repaired only if one of them points to its place.
func (w *world) remedyAll(where place, repair func()) {
	for _, p := range w.problems() {
		w.t.Log(p)
		r, known := remedies[p.Kind]
		if !known {
			w.t.Fatalf("the test cannot carry out the remedy of %v", p)
		}
		if slices.Contains(r.look, where) {
			repair()
		}
		// A command can name an endpoint that only the repair has made.
		if repaired, stands := w.reread(p); stands && repaired.Command != "" {
			p.Command = repaired.Command
		}
		w.runCommand(p)
		if r.then != nil {
			r.then(w)
		}
		w.settle()
		if _, stands := w.reread(p); stands && r.acknowledges {
			w.node.As(p.key).Do(http.MethodPost, "/v1/problems/"+p.ID+"/acknowledge", `{}`)
		}
	}
}

func (w *world) reread(p shownProblem) (_ shownProblem, stands bool) {
	for _, present := range w.problems() {
		if present.ID == p.ID && present.key == p.key {
			return present, true
		}
	}
	return p, false
}

func (w *world) runCommand(p shownProblem) {
	if p.Command == "" {
		return
	}
	args := slices.Concat(strings.Fields(p.Command)[1:], []string{"--url", w.node.URL, "--key", p.key})
	if args[0] == "recover" { // Following a recovery goes by the real clock.
		args = append(args, "--wait", "0s")
	}
	var output bytes.Buffer
	if cli.Run(w.t.Context(), args, cli.Streams{In: strings.NewReader(""), Out: &output, Err: &output}) != 0 {
		w.t.Fatalf("%s: %s", p.Command, &output)
	}
}

func (w *world) notifyAgain() {
	news := w.checkout.refused
	w.checkout.refused = nil
	w.notify(news)
}

func (w *world) watchAll() {
	for paymentID := range w.shop.truth {
		w.watch(paymentID)
	}
}

// publishMistypedAgain is the remedy's branch for a slip that was the publisher's.
func (w *world) publishMistypedAgain() {
	events := "/v1/tenants/" + w.merchant.tenant + "/events?type=" + slipForPaid
	if len(w.list(events)) == 0 {
		return
	}
	w.publishAgain()
	w.acknowledgeAll(webhook.ProblemTypeMistyped)
}

func (w *world) acknowledgeAll(kind webhook.ProblemKind) {
	for _, p := range w.problems() {
		if p.Kind == kind {
			w.node.Do(http.MethodPost, "/v1/problems/"+p.ID+"/acknowledge", `{}`)
		}
	}
}

func (w *world) list(path string) []webhook.Event {
	return servertest.Call[webhook.Page[webhook.Event]](w.node, http.MethodGet, path, nil).Data
}

func (w *world) correctOutbox() {
	w.publisher.outbox.Exec("UPDATE chasqui_outbox SET tenant = $1, error = NULL WHERE error IS NOT NULL",
		w.merchant.tenant)
}
