package console

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const maxStatus = 60 // bytes of a payment's status that are shown

type paymentPage struct {
	ID, SourceID string
	Status       string
	State        *webhook.State
	Data         excerpt
	Watch        *webhook.Watch
	Events       []webhook.Event
	More         bool
}

func showPayment(v *visit) (err error) {
	page := paymentPage{ID: v.id, SourceID: v.query.Get("source_id")}
	if v.id == "" {
		return errNoPage
	}
	if page.State, err = v.paymentState(v.id, page.SourceID); err != nil {
		return err
	}
	events, err := v.Events(v.ctx, v.tenant, webhook.EventFilter{ResourceID: v.id, SourceID: page.SourceID})
	if err != nil {
		return err
	}
	page.Events, page.More = events.Data, events.Next != ""
	if page.State != nil {
		page.SourceID, page.Data, page.Status = page.State.SourceID, excerptOf(page.State.Data), gjson.GetBytes(page.State.Data, "status").Str
	}
	if page.SourceID != "" {
		if page.Watch, err = optional(v.Watch(v.ctx, v.tenant, page.SourceID, v.id)); err != nil {
			return err
		}
	}
	if page.State == nil && page.Watch == nil && len(page.Events) == 0 {
		return errNoPage
	}
	page.Status = webhook.ValidText(cmp.Or(webhook.ZeroIfNull(webhook.ZeroIfNull(page.Watch).Status), page.Status), maxStatus)
	return render(v, "payment", page)
}

// paymentState returns nil if there is none. Without a source it takes the only state, or else the published one.
func (v *visit) paymentState(id, sourceID string) (*webhook.State, error) {
	state, err := v.State(v.ctx, v.tenant, webhook.PaymentResource, id, webhook.NullIfZero(sourceID))
	if webhook.CodeOf(err) == webhook.CodeConflict {
		state, err = v.State(v.ctx, v.tenant, webhook.PaymentResource, id, &sourceID)
	}
	return optional(state, err)
}

func lookUp(v *visit) error {
	sourceID := v.query.Get("source_id")
	if _, err := v.PutWatch(v.ctx, v.tenant, sourceID, v.id, webhook.WatchRequest{}); err != nil {
		return err
	}
	return v.done(notice{Kind: "looking"}, linkTo("payment", v.tenant, v.id, "source_id", sourceID))
}
