package webhook

// Damage is the error for stored data that cannot be read. Its Message is safe to show to the caller. It is not an
// apperr.Error, because the caller's input is not at fault, and must not be refused for good.
type Damage struct {
	Message string
	Next    string // in a list, the cursor that goes past it
	Cause   error  // for the log only
}

func (d *Damage) Error() string { return d.Message + ": " + d.Cause.Error() }

func (d *Damage) Unwrap() error { return d.Cause }

// These are the messages, with the remedy, for an endpoint or a source whose stored settings cannot be read.
const (
	DamagedEndpoint = string(FailedSettings) +
		": its events are kept until the operator replaces all its settings and its secret, or deletes it"
	DamagedSource = string(FailedSettings) +
		": it takes no webhooks and makes no lookups until the operator gives it its " +
		"provider, its secret and all its settings again with PATCH"
)
