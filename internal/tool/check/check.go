// Package check tries a webhook receiver from outside and reports which of its duties it meets.
package check

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/tool/courier"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// DefaultTimeout is what the server gives an attempt by default.
const DefaultTimeout = 15 * time.Second

const (
	fastEnough  = 5 * time.Second // the tightest deadline among providers
	copies      = 8               // of one event, sent at once
	clockError  = 10 * time.Minute
	replayAge   = 3 * webhook.Day // past the whole retry schedule
	unknownType = "chasqui.check"
	userAgent   = "Chasqui-Check"
)

// Options say which receiver to try.
type Options struct {
	URL     string
	Secret  string           // as the format takes it; for Ed25519 the private key
	Format  *signing.Format  // Standard Webhooks if nil
	Timeout time.Duration    // for each request; DefaultTimeout if zero
	Now     func() time.Time // time.Now if nil
}

// Run sends the receiver test events and judges its answers. A receiver that fails or cannot be
// reached gives a Report; an error means that the options are invalid or that ctx has ended.
func Run(ctx context.Context, options Options) (Report, error) {
	p, err := newProber(options)
	if err != nil {
		return Report{}, err
	}
	defer p.courier.Close()

	// The check cannot know which types of event the receiver handles. So it tries several, and uses the first that is
	// accepted for the later duties. Otherwise a receiver that refuses one type would fail every duty, and not only the
	// one about that type.
	strange := p.send(ctx, "an event of the type "+unknownType, p.sign(p.event(unknownType, 0), 0))
	payments := p.unknownPayments(ctx)
	first := append(slices.Clone(payments), strange)
	found := findings{validEvent: notMet(first[0])}
	if i := slices.IndexFunc(first, accepted); i >= 0 {
		kind := first[i].eventType
		found = findings{
			validEvent:     require(accepted, first[i]),
			duplicate:      p.duplicate(ctx, kind),
			simultaneous:   p.simultaneous(ctx, kind),
			replay:         p.replay(ctx, kind),
			wrongSignature: p.wrongSignature(ctx, kind),
			oldTimestamp:   p.oldTimestamp(ctx, kind),
			strangeType:    require(accepted, strange),
			unknownPayment: judgeUnknownPayments(payments),
		}
	}
	p.judgeAllAnswers(found)
	if found[validEvent].result == Met { // These come last, so that their answers count for no other duty.
		p.tryVersions(ctx, found)
	}
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}
	report := found.report(p.courier.Address(), p.recipe)
	report.PublicKey = signing.PublicKey(options.Secret)
	return report, nil
}

func newProber(options Options) (*prober, error) {
	address, err := webhook.ParseURL("url", options.URL)
	if err != nil {
		return nil, err
	}
	format := cmp.Or(options.Format, signing.Standard)
	signer, err := courier.NewSigner(options.Secret)
	if format != signing.Standard {
		signer, err = courier.NewFormatSigner(format, options.Secret)
	}
	if err != nil {
		return nil, err
	}
	if options.Timeout < 0 {
		return nil, apperr.Invalid("timeout", "must be positive")
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	c := courier.New(address, cmp.Or(options.Timeout, DefaultTimeout), userAgent)
	c.Now = options.Now
	return &prober{courier: c, signer: signer, recipe: format.Recipe(), now: options.Now}, nil
}

// unknownPayments tries several types, since a receiver looks for the payment only in those it handles.
func (p *prober) unknownPayments(ctx context.Context) []answer {
	var answers []answer
	for _, kind := range []string{webhook.TypeReconciled, "payment.updated", "payment.succeeded"} {
		got := p.send(ctx, "a "+kind+" for an unknown payment", p.sign(p.event(kind, 0), 0))
		if answers = append(answers, got); got.Status == 0 {
			break
		}
	}
	return answers
}

func judgeUnknownPayments(answers []answer) finding {
	if found := require(notLost, answers...); found.result == NotMet {
		return found
	}
	if found := require(accepted, answers...); found.result == NotMet {
		return met(found.detail + "; it is sent again, but only until the schedule ends, so storing it is safer")
	}
	return require(accepted, answers...)
}

func (p *prober) duplicate(ctx context.Context, kind string) finding {
	r := p.sign(p.event(kind, 0), 0)
	return require(accepted, p.send(ctx, "a new event", r), p.send(ctx, "the same request again", r))
}

func (p *prober) simultaneous(ctx context.Context, kind string) finding {
	r := p.sign(p.event(kind, 0), 0)
	return require(accepted, p.sendAtOnce(ctx, "one of several copies", slices.Repeat([]request{r}, copies))...)
}

// replay uses an old event, which shows a receiver that judges freshness by the body's time.
func (p *prober) replay(ctx context.Context, kind string) finding {
	event := p.event(kind, replayAge)
	return require(accepted,
		p.send(ctx, "a newly signed event from 3 days ago", p.sign(event, -2*time.Second)),
		p.send(ctx, "the same event with a later signed time", p.sign(event, 0)))
}

// wrongSignature sends three forged requests. Each has a new id, or the receiver might treat it as a duplicate without
// checking its signature.
func (p *prober) wrongSignature(ctx context.Context, kind string) finding {
	otherKey := signWith(p.signer.Stranger(), p.event(kind, 0), p.now())
	changed, unsigned := p.sign(p.event(kind, 0), 0), p.sign(p.event(kind, 0), 0)
	changed.Body = append(changed.Body, ' ') // the same JSON, so only a check of the raw bytes sees it
	unsigned.Header.Del(p.recipe.Header)
	return require(refused,
		p.send(ctx, "an event signed with another secret", otherKey),
		p.send(ctx, "an event whose bytes changed after signing", changed),
		p.send(ctx, "an event without a signature", unsigned))
}

func (p *prober) oldTimestamp(ctx context.Context, kind string) finding {
	if p.recipe.Time == nil {
		return finding{NotApplicable, "the format has no signed time"}
	}
	return require(refused,
		p.send(ctx, "an event signed 10 minutes ago", p.sign(p.event(kind, 0), -clockError)),
		p.send(ctx, "an event signed 10 minutes ahead", p.sign(p.event(kind, 0), clockError)))
}

// judgeAllAnswers judges the duties that apply to every request of the run: no redirect, and a fast answer.
func (p *prober) judgeAllAnswers(found findings) {
	if i := slices.IndexFunc(p.answers, redirected); i >= 0 {
		found[redirect] = notMet(p.answers[i])
	} else if slices.ContainsFunc(p.answers, answered) {
		found[redirect] = met("no answer was a redirect")
	}

	slowest := slices.MaxFunc(p.answers, func(a, b answer) int { return cmp.Compare(a.Took, b.Took) })
	took := slowest.Took.Round(time.Millisecond).String()
	switch i := slices.IndexFunc(p.answers, timedOut); {
	case i >= 0:
		found[answerTime] = notMet(p.answers[i])
	case slowest.Took > fastEnough:
		found[answerTime] = finding{NotMet, slowest.what + " took " + took}
	case found[validEvent].result == Met: // a quick refusal says nothing about the real work
		found[answerTime] = met("the slowest answer took " + took)
	}
}
