package console

import (
	"cmp"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxPagesPassed bounds the search for a payment's events among those of another resource with its id.
const maxPagesPassed = 10

type paymentPage struct {
	ID, SourceID string
	SameAs       string // the id that an alias settles under
	Account      string
	Status       paymentStatus
	Problems     []webhook.OpenProblem
	Shape        *shape
	NeverSent    bool // a backfill found the state, so looking it up would announce it
	State        *webhook.State
	Data         excerpt
	Watch        *webhook.Watch
	Order        *webhook.OrderEntry // that has the payment's reference
	Events       []webhook.Event
	Dispatch     dispatchView
	Stakes       stakes // of an erasure
	HasSource    bool   // that the visitor can open
	Busy         bool   // a lookup or an attempt is due
	MoreAbout    string // the id that has more events than are listed
}

// Warnings are stored as English sentences, by which their translations are looked up as those of all phrases are.
func (p paymentPage) Warnings() (warnings []webhook.Warning) {
	for _, text := range webhook.ZeroIfNull(p.Watch).Warnings {
		warnings = append(warnings, webhook.Warning{Phrase: text})
	}
	return warnings
}

func showPayment(v *visit) (err error) {
	page := paymentPage{ID: v.id, SourceID: v.query.Get("source_id")}
	if v.id == "" {
		return errNoPage
	}
	if page.State, err = v.paymentState(v.id, page.SourceID); err != nil {
		return err
	}
	if page.State != nil {
		page.SourceID, page.Data = page.State.SourceID, excerptOf(page.State.Data)
	}
	if page.SourceID != "" {
		if page.Watch, err = optional(v.Watch(v.ctx, v.tenant, page.SourceID, v.id)); err != nil {
			return err
		}
	}
	// Either can be missing: a state is kept after its watch has been removed, and a new watch has no state yet.
	state, watch := webhook.ZeroIfNull(page.State), webhook.ZeroIfNull(page.Watch)
	if settledID := cmp.Or(watch.SameAs, state.ID); settledID != v.id {
		page.SameAs = settledID
	}
	if err := page.addEvents(v); err != nil {
		return err
	}
	if page.State == nil && page.Watch == nil && len(page.Events) == 0 {
		return errNoPage
	}
	page.NeverSent = state.SourceID != "" && state.EventID == nil
	page.Shape, page.Account = shapeOf(cmp.Or(watch.Payment, state.Payment)), watch.Account
	if page.Order, err = v.orderWith(webhook.ZeroIfNull(webhook.ZeroIfNull(page.Shape).Reference)); err != nil {
		return err
	}
	for _, event := range page.Events {
		if event.Type == webhook.TypeReconciled && event.SourceID() == page.SourceID {
			page.Account = cmp.Or(page.Account, webhook.ZeroIfNull(event.Source).Account)
		}
	}
	page.Status = statusOf(state, watch, page.Events)
	if page.Problems, err = v.problemsOfPayment(page.SourceID, cmp.Or(page.SameAs, v.id), page.Order); err != nil {
		return err
	}
	if page.SourceID == "" && page.State == nil {
		page.SourceID = page.Events[0].SourceID()
	}
	if page.HasSource, err = v.canOpenSource(page.SourceID); err != nil {
		return err
	}
	if v.notice.Kind != "" {
		endpoints, err := v.endpointLabels()
		if err != nil {
			return err
		}
		page.Dispatch = v.dispatched(endpoints)
	}
	page.Busy = watch.NextLookupAt != nil && watch.NextLookupAt.Std().Before(v.console.Now().Add(soon)) ||
		slices.ContainsFunc(page.Events, func(e webhook.Event) bool { return e.Status() == webhook.Pending })
	if v.Has(service.Administer) {
		if page.Stakes, err = v.paymentStakes(eventsCounted); err != nil {
			return err
		}
	}
	return render(v, "payment", page)
}

// addEvents lists the events about the id and, for an alias, those about the id that it settles under, newest first.
func (p *paymentPage) addEvents(v *visit) error {
	for _, id := range []string{p.ID, p.SameAs} {
		if id == "" {
			continue
		}
		events, err := v.paymentEvents(id)
		if err != nil {
			return err
		}
		if p.Events = append(p.Events, events.Data...); events.Next != "" {
			p.MoreAbout = id
		}
	}
	slices.SortStableFunc(p.Events, func(a, b webhook.Event) int {
		return b.AcceptedAt.Std().Compare(a.AcceptedAt.Std())
	})
	return nil
}

// paymentEvents returns the newest events about a payment. It passes over those of another resource with the same id,
// such as a refund, and reads on if they have filled a page.
func (v *visit) paymentEvents(id string) (page webhook.Page[webhook.Event], err error) {
	filter := webhook.EventFilter{ResourceID: id, SourceID: v.query.Get("source_id")}
	for range maxPagesPassed {
		page, err = v.Events(v.ctx, v.tenant, filter)
		page.Data = slices.DeleteFunc(page.Data, webhook.Event.IsAboutNonPayment)
		if filter.After = page.Next; err != nil || len(page.Data) > 0 || page.Next == "" {
			break
		}
	}
	return page, err
}

// paymentState returns nil if there is none. Without a source it takes the only state, or else the published one.
func (v *visit) paymentState(id, sourceID string) (*webhook.State, error) {
	state, err := v.State(v.ctx, v.tenant, webhook.PaymentResource, id, webhook.NullIfZero(sourceID))
	if apperr.CodeOf(err) == apperr.CodeConflict {
		state, err = v.State(v.ctx, v.tenant, webhook.PaymentResource, id, &sourceID)
	}
	return optional(state, err)
}

func lookUp(v *visit) error {
	sourceID := v.query.Get("source_id")
	did, err := v.foreseeResend(sourceID)
	if err != nil {
		return err
	}
	watch, err := v.PutWatch(v.ctx, v.tenant, sourceID, v.id, webhook.WatchRequest{})
	if err != nil {
		return err
	}
	kind := "looking"
	if watch.NextLookupAt == nil {
		kind = "not_looking"
	} else if len(did) == 0 {
		kind = "only_looking"
	}
	return did.tell(v, kind, linkTo("payment", v.tenant, v.id, "source_id", sourceID))
}

// foreseeResend works out what a resend will do with the payment's waiting and failed deliveries. It must run before
// the resend, after which they cannot be told from the other deliveries.
func (v *visit) foreseeResend(sourceID string) (dispatch, error) {
	endpoints, err := v.endpointLabels()
	if err != nil {
		return nil, err
	}
	watch, err := optional(v.Watch(v.ctx, v.tenant, sourceID, v.id))
	if err != nil {
		return nil, err
	}
	did := dispatch{}
	for _, id := range slices.Compact([]string{v.id, cmp.Or(webhook.ZeroIfNull(watch).SameAs, v.id)}) {
		for filter, more := (webhook.EventFilter{ResourceID: id, SourceID: sourceID}),
			id != ""; more; more = filter.After != "" {
			page, err := v.Events(v.ctx, v.tenant, filter)
			if err != nil {
				return nil, err
			}
			for _, event := range page.Data {
				for _, d := range event.Deliveries {
					if tab := tabOf(d); tab == "pending" || tab == "failed" {
						did.add(d, endpoints)
					}
				}
			}
			filter.After = page.Next
		}
	}
	return did, nil
}
