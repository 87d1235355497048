package check

import (
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/tool/sample"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// tryVersions tries the duties of a receiver of payments and of orders, each with a sale of its own.
func (p *prober) tryVersions(ctx context.Context, found findings) {
	found[refundFirst] = p.refundFirst(ctx, p.tell(sample.Refunded))
	found[versionTwice] = p.versionTwice(ctx, p.tell(sample.Refunded)[paidVersion])
	found[orderBackwards] = p.refundFirst(ctx, p.tell(sample.OrderRefunded))
	found[orderTwice] = p.versionTwice(ctx, p.tell(sample.OrderRefunded)[paidVersion])
	found[orderAtOnce] = p.versionsAtOnce(ctx, p.tell(sample.OrderTwoCards))
}

// These are places in the story of a refund, which begins unpaid.
const paidVersion, refundedVersion = 1, 2

// tell makes up a sale, and returns the versions that the story gives it.
func (p *prober) tell(story sample.Story) []webhook.Envelope {
	return story.Events(sample.Sale{
		PaymentID: webhook.NewID("pay_check_"), Reference: webhook.NewID("order_check_"), Amount: 5000, Currency: "USD",
		SourceID: "src_check",
	}, p.now())
}

// signVersion signs one version under a new event id. Deduplication by id then cannot help the receiver, which must go
// by the version.
func (p *prober) signVersion(event webhook.Envelope) request {
	event.ID = webhook.NewID("evt_check_")
	return p.sign(requestOf(event), 0)
}

func (p *prober) refundFirst(ctx context.Context, versions []webhook.Envelope) finding {
	return requireTaken(
		p.send(ctx, "a refund before its payment", p.signVersion(versions[refundedVersion])),
		p.send(ctx, "the older version that says paid", p.signVersion(versions[paidVersion])))
}

func (p *prober) versionTwice(ctx context.Context, paid webhook.Envelope) finding {
	return requireTaken(
		p.send(ctx, "a version that says paid", p.signVersion(paid)),
		p.send(ctx, "the same version under a new id", p.signVersion(paid)))
}

// versionsAtOnce sends copies too, since the duty about simultaneous duplicates may have been tried with a type that
// the receiver ignores.
func (p *prober) versionsAtOnce(ctx context.Context, versions []webhook.Envelope) finding {
	var requests []request
	for _, version := range versions {
		requests = append(requests, p.signVersion(version))
	}
	return requireTaken(p.sendAtOnce(ctx, "one of an order's versions", slices.Repeat(requests, 2))...)
}

// requireTaken finds a duty met if every answer is a success. A receiver that leaves them all to retries has turned the
// made-up order away because it does not know it. That shows nothing about how it handles versions, so the duty counts
// as not checked.
func requireTaken(answers ...answer) finding {
	if slices.ContainsFunc(answers, func(a answer) bool { return accepted(a) || !notLost(a) }) {
		return require(accepted, answers...)
	}
	return finding{
		NotChecked,
		"the made-up order was not taken (" + answers[0].String() + "); try one of your own with `chasqui sample`",
	}
}
