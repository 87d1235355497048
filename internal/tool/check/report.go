package check

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/terminal"
)

// Result says whether a duty is met.
type Result string

// The results.
const (
	Met        Result = "met"
	NotMet     Result = "not_met"
	NotChecked Result = "not_checked" // because the receiver accepted no valid event
)

// Duty is one thing that a receiver must do, and what was seen of it.
type Duty struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitzero"` // if the duty is not met
}

// Report is the outcome of a run. It holds no secret.
type Report struct {
	URL       string   `json:"url"`                 // without its user, password and query
	PublicKey string   `json:"public_key,omitzero"` // if the events were signed with Ed25519
	Duties    []Duty   `json:"duties"`
	Unseen    []string `json:"unseen"` // what cannot be seen from outside
}

// Passed reports whether every duty is met.
func (r Report) Passed() bool {
	return len(r.Duties) > 0 && !slices.ContainsFunc(r.Duties, func(d Duty) bool { return d.Result != Met })
}

// WriteText writes the report for a person at a terminal.
func (r Report) WriteText(w io.Writer) error {
	labels := map[Result]string{Met: "met", NotMet: "NOT MET", NotChecked: "not checked"}
	var text strings.Builder
	fmt.Fprintf(&text, "Receiver at %s\n", terminal.Safe(r.URL))
	if r.PublicKey != "" {
		fmt.Fprintf(&text, "Signed with Ed25519, so it must verify with %s\n", r.PublicKey)
	}
	text.WriteString("\n")
	count := 0
	for _, duty := range r.Duties {
		fmt.Fprintf(&text, "%-12s %s: %s\n", labels[duty.Result], duty.Title, terminal.Safe(duty.Detail))
		if duty.Remedy != "" {
			fmt.Fprintf(&text, "%-12s Remedy: %s\n", "", duty.Remedy)
		}
		if duty.Result == Met {
			count++
		}
	}
	fmt.Fprintf(&text, "\n%d of %d duties met.\n\nThis cannot be seen from outside, so check it in the receiver's code:\n", count, len(r.Duties))
	for _, point := range r.Unseen {
		fmt.Fprintf(&text, "- %s\n", point)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
