package webhook

// MatchKind says what a search has found.
type MatchKind string

// The kinds of match.
const (
	MatchEvent    MatchKind = "event"
	MatchPayment  MatchKind = "payment"
	MatchOrder    MatchKind = "order"
	MatchResource MatchKind = "resource" // of another type than payment
	MatchEndpoint MatchKind = "endpoint"
	MatchSource   MatchKind = "source"
	MatchTenant   MatchKind = "tenant"
)

// Match is something that has the id or the reference that was searched for.
type Match struct {
	Kind                 MatchKind
	Tenant, SourceID, ID string
}
