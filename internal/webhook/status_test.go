package webhook

import (
	"crypto/sha256"
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestAStatusChangesOnlyTheEventsThatHaveOne(t *testing.T) {
	entryWith := func(status string) (Entry, error) {
		resource := &PublishedResource{Type: "payment", ID: "p", Snapshot: true, Status: status}
		return Publication{Type: "t", Data: json.RawMessage("1"), Resource: resource}.Entry()
	}
	plain, _ := entryWith("")
	body, _ := plain.Bytes()
	if stored := sha256.Sum256([]byte("t payment p true\n1")); string(plain.Digest) != string(stored[:16]) ||
		!strings.Contains(string(body), `"resource":{"type":"payment","id":"p"},`) {
		t.Errorf("without a status: %x, %s", plain.Digest, body)
	}
	const odd = `a","data":2`
	given, _ := entryWith(odd)
	body, _ = given.Bytes()
	if read, err := ParseEnvelope(body); err != nil || read.PublishedStatus() != odd ||
		string(given.Digest) == string(plain.Digest) {
		t.Errorf("with a status: %x, %s, %v", given.Digest, body, err)
	}
	for _, bad := range []string{"two\nlines", "\xff", strings.Repeat("a", MaxStatus+1)} {
		if _, err := entryWith(bad); err == nil || !strings.Contains(err.Error(), "resource.status") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestTheLatestStatusWins(t *testing.T) {
	at := func(second int64) Time { return Time(time.Unix(second, 0)) }
	event := func(status string, second int64, version *int64) Event {
		resource := &Resource{Type: PaymentResource, ID: "p", Status: status, Version: version}
		return Event{Envelope: Envelope{Head: Head{ID: status, Resource: resource}}, AcceptedAt: at(second)}
	}
	paid := State{ID: "p", Status: "paid", Version: 5, UpdatedAt: at(10), EventID: new("paid")}
	restored := paid
	restored.Version = 8
	retracted, refund := event("wrong", 11, nil), event("done", 11, nil)
	retracted.RetractionID, refund.Resource.Type = "r", "refund"
	for name, c := range map[string]struct {
		state  State
		events []Event
		want   string
	}{
		"no state":        {State{}, []Event{event("b", 2, nil), event("a", 1, nil)}, "b"},
		"a later event":   {paid, []Event{event("refunded", 11, nil)}, "refunded"},
		"an earlier one":  {paid, []Event{event("pending", 9, nil)}, "paid"},
		"a lower version": {paid, []Event{event("pending", 11, new(int64(4)))}, "paid"},
		"not its own":     {paid, []Event{retracted, refund}, "paid"},
		"a restored state": {
			restored, []Event{event("refunded", 11, new(int64(6))), event("paid", 10, new(int64(5)))}, "refunded",
		},
	} {
		if got := LatestStatus(c.state, c.events); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
