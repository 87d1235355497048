package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/tool/courier"
	"github.com/chasqui-hooks/chasqui/internal/tool/sample"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type sampleCommand struct {
	Story     string           `arg:"" optional:"" help:"Such as order-paid. Without it, the stories are listed."`
	To        string           `placeholder:"URL" help:"A development handler or, with --provider, a source. Without it, the bodies are printed, one a line."`
	Secret    string           `placeholder:"SECRET" help:"The whsec_ secret that the handler verifies with, a whsk_ private key or, with --provider, the source's secret."`
	Provider  string           `placeholder:"NAME" help:"Make this provider's own webhooks, such as stripe's, in place of payment.reconciled. A source with reconcile will look the invented payment up at the provider."`
	Reference string           `placeholder:"TEXT" help:"Your order; a fresh one by default."`
	Amount    minorAmount      `default:"5000" placeholder:"N" help:"In minor units: 5000 is 50.00 USD."`
	Currency  string           `default:"USD" placeholder:"CODE" help:"Of ISO 4217."`
	Payment   string           `placeholder:"ID" help:"The payment's id; a fresh one by default."`
	Source    string           `default:"sample" placeholder:"ID" help:"The source that the events name."`
	Live      bool             `help:"Mark the events as live, and not as tests."`
	Reverse   bool             `help:"Newest first, as retries can bring them."`
	Timeout   webhook.Duration `default:"15s" help:"For each request."`
	jsonFlag
}

// A minorAmount names its unit when it is refused, since `orders put` takes an --amount such as 50.00.
type minorAmount int64

func (a *minorAmount) UnmarshalText(given []byte) error {
	amount, err := strconv.ParseInt(string(given), 10, 64)
	if err != nil {
		return errors.New("must be a whole number of minor units, such as 5000 for 50.00 USD")
	}
	*a = minorAmount(amount)
	return nil
}

// A sampleWebhook is one webhook of a story.
type sampleWebhook struct {
	about string
	body  json.RawMessage
	sign  func(courier.Signer) courier.Request
}

var storyTable = table[sample.Story]{header: []string{"STORY", "WHAT HAPPENS"}, cells: func(s sample.Story) []string {
	return []string{s.Name, s.About}
}}

func (c *sampleCommand) Run(ctx context.Context, streams Streams) error {
	out := c.printer(streams)
	if c.Story == "" && c.To == "" {
		return out.show(listOf(sample.All()), func(t *text) {
			storyTable.write(t, sample.All())
			t.line("")
			t.line("An order's story is told as order.reconciled, and the others as payment.reconciled.")
			t.line("`chasqui sample order-paid` prints one, and --to URL --secret SECRET sends it.")
			t.line("With --provider a payment's story is that provider's own webhooks, for a source: %s.",
				strings.Join(sample.Providers(), ", "))
		})
	}
	if c.Story == "" {
		return errors.New("name the story to send, such as order-paid; `chasqui sample` lists them")
	}
	webhooks, err := c.webhooks()
	if err != nil {
		return err
	}
	if c.Reverse {
		slices.Reverse(webhooks)
	}
	if c.To != "" {
		return c.send(ctx, out, webhooks)
	}
	for _, w := range webhooks {
		if err := writeJSON(out.Out, w.body); err != nil {
			return err
		}
	}
	return nil
}

func (c *sampleCommand) webhooks() (webhooks []sampleWebhook, err error) {
	story, err := sample.Find(c.Story)
	if err != nil {
		return nil, err
	}
	sale := sample.Sale{
		PaymentID: c.Payment, Reference: cmp.Or(c.Reference, webhook.NewID("order_sample_")),
		Amount: int64(c.Amount), Currency: strings.ToUpper(c.Currency), SourceID: c.Source, Live: c.Live,
	}
	if err := story.Check(sale); err != nil {
		return nil, err
	}
	if c.Provider != "" {
		kind := catalog.KindOf(c.Provider)
		made, err := story.ProviderWebhooks(kind, sale, time.Now())
		for _, n := range made {
			webhooks = append(webhooks, sampleWebhook{n.Type, n.Body, func(courier.Signer) courier.Request {
				header := kind.Sample.Sign(n, provider.SampleAttempt{Secret: c.Secret, URL: c.To, At: time.Now()})
				return courier.Request{Header: header, Query: n.Query, Body: n.Body, Key: []byte(c.Secret)}
			}})
		}
		return webhooks, err
	}
	for _, event := range story.Events(sale, time.Now()) {
		body, err := event.Bytes()
		if err != nil {
			return nil, err
		}
		about := fmt.Sprintf("%s  version %d of %s  %s", event.ID, *event.Resource.Version, event.Resource.ID,
			standingOf(event.Head))
		webhooks = append(webhooks,
			sampleWebhook{about, body, func(s courier.Signer) courier.Request {
				return s.Sign(event.ID, body, time.Now())
			}})
	}
	return webhooks, nil
}

func standingOf(event webhook.Head) string {
	if o := event.Order; o != nil {
		return string(o.State) + onlyIf(o.Paid > 0, fmt.Sprintf(", %d of %d paid", o.Paid, o.Amount))
	}
	p := event.Payment
	return string(p.State) + onlyIf(*p.Refunded > 0, fmt.Sprintf(", %d refunded", *p.Refunded)) +
		onlyIf(p.Dispute != nil, ", dispute "+string(webhook.ZeroIfNull(p.Dispute)))
}

// sampleAnswer is a webhook that was sent, and what came of it.
type sampleAnswer struct {
	Body json.RawMessage `json:"body"`
	shownAnswer
}

// send goes on after a refusal, as the server would with a payment's later versions.
func (c *sampleCommand) send(ctx context.Context, out printer, webhooks []sampleWebhook) error {
	handler, err := newCourier("to", c.To, c.Secret, c.Timeout)
	if err != nil {
		return err
	}
	defer handler.Close()
	var signer courier.Signer
	if c.Provider != "" {
		out.remark("A source with reconcile will look this payment up at the real provider. An invented id is unknown there: no payment.reconciled follows, " +
			"and the source can count as failing until another lookup succeeds or you remove the watch.")
		if !c.Live {
			out.remark("Where the provider has a test mode these are its events, which a live source may store and not deliver. Add --live for one.")
		}
	} else if signer, err = courier.NewSigner(c.Secret); err != nil {
		return err
	}
	refused := 0
	for _, w := range webhooks {
		got := handler.Post(ctx, w.sign(signer))
		if err := out.say(sampleAnswer{w.body, showAnswer(got)}, "%s  got %s", w.about, got); err != nil {
			return err
		}
		if got.Status == 0 {
			return fmt.Errorf("no answer from %s; check --to, and that the handler is running", handler.Address())
		}
		if !got.Accepted() {
			refused++
		}
	}
	if refused > 0 {
		return fmt.Errorf("%s refused %d of %s", handler.Address(), refused, count(len(webhooks), "webhook"))
	}
	return nil
}
