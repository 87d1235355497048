package console

import (
	"net/url"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxNamed is how many endpoints a notice names. They travel in an address, which has to fit in a cookie.
const maxNamed = 10

// fates are what can become of a delivery that is asked for again. Those that need attention come first.
var fates = []string{"disabled", "deleted", "paused", "held", "sent"}

// dispatch is what a replay or a resend did: for each fate, the endpoint's id of each delivery that met it.
type dispatch map[string][]string

func (d dispatch) add(delivery webhook.Delivery, endpoints []webhook.Endpoint) {
	fate := "sent"
	if e := endpointIn(endpoints, delivery.EndpointID); e == nil ||
		webhook.ZeroIfNull(delivery.Reason) == webhook.EndpointDeleted {
		fate = "deleted"
	} else if e.Status == webhook.Disabled || e.Status == webhook.Paused {
		fate = string(e.Status)
	}
	d[fate] = append(d[fate], delivery.EndpointID)
}

func endpointIn(endpoints []webhook.Endpoint, id string) *webhook.Endpoint {
	if i := slices.IndexFunc(endpoints, func(e webhook.Endpoint) bool { return e.ID == id }); i >= 0 {
		return &endpoints[i]
	}
	return nil
}

// tell ends a form with a notice, and puts the endpoints that the next page is to name in its address. The notice is a
// warning if any delivery was not sent, or the reader would believe that the merchant has it.
func (d dispatch) tell(v *visit, kind, address string) error {
	hold, err := v.Hold(v.ctx)
	if err != nil {
		return err
	}
	if hold.Stops(v.tenant) {
		d["held"], d["sent"] = d["sent"], nil
	}
	if len(d["disabled"])+len(d["deleted"])+len(d["paused"])+len(d["held"]) > 0 {
		kind = "warn_" + kind
	}
	named := 0
	for _, fate := range fates {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(d[fate]))) {
			if named++; named <= maxNamed {
				address += "&" + fate + "=" + url.QueryEscape(id)
			}
		}
	}
	if named > maxNamed {
		address += "&more=1"
	}
	return v.done(notice{Kind: kind, Count: len(d["sent"])}, address)
}

// dispatchView is a dispatch as the page after the form tells it.
type dispatchView struct {
	Lines []dispatchLine
	More  bool
}

type dispatchLine struct {
	Fate, EndpointID string
	Endpoint         *webhook.Endpoint // nil if it has been deleted
}

// dispatched reads from the address what tell has put there. It does so only if a notice came too, since anyone can
// write such an address and only the console can set the notice's cookie.
func (v *visit) dispatched(endpoints []webhook.Endpoint) (view dispatchView) {
	if v.notice.Kind == "" {
		return view
	}
	for _, fate := range fates {
		for _, id := range v.query[fate] {
			line := dispatchLine{Fate: fate, EndpointID: id}
			if fate != "deleted" {
				line.Endpoint = endpointIn(endpoints, id)
			}
			view.Lines = append(view.Lines, line)
		}
	}
	view.More = v.query.Has("more")
	return view
}
