package webhook

import "encoding/json"

// Erasure asks for the payloads of an event or of a resource to be erased.
type Erasure struct {
	Reason string `json:"reason" doc:"Why, for the audit log, which keeps it for good."`
	Force  bool   `json:"force,omitzero" doc:"End the deliveries that are pending. Without it, such a delivery makes the answer 409."`
}

// Erased says that an erasure is complete.
type Erased struct {
	Erased     bool `json:"erased" doc:"Always true."`
	Deliveries int  `json:"deliveries" doc:"How many pending deliveries it has ended."`
}

// TenantDeletion asks for a tenant to be deleted.
type TenantDeletion struct {
	Reason string `json:"reason,omitzero" doc:"Why, for the audit log."`
}

// DeletedTenant says that a tenant is gone, and that its rows are being removed.
type DeletedTenant struct {
	ID string `json:"id" doc:"The tenant's id, which is free again."`
}

// NoData returns the data of what has been erased.
func NoData() json.RawMessage { return json.RawMessage("null") }

// WithoutPayload returns what is kept of an erased event: its ids, its times and the fields of Payment. The data and
// the provider's headers go.
func (e Envelope) WithoutPayload() Envelope {
	head := e.Head
	if head.Erased = true; head.Source != nil {
		head.Source = new(*head.Source)
		head.Source.Headers, head.Source.ContentType = nil, ""
	}
	if head.PublishedStatus() != "" { // A publisher can have written anything there, the payer's name too.
		head.Resource = new(*head.Resource)
		head.Resource.Status = ""
	}
	return Envelope{Head: head, Data: NoData()}
}
