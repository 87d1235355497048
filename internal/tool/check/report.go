package check

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/terminal"
)

// Result says whether a duty is met.
type Result string

// The results.
const (
	Met           Result = "met"
	NotMet        Result = "not_met"
	NotChecked    Result = "not_checked"    // because the receiver accepted nothing that the duty needs
	NotApplicable Result = "not_applicable" // because the format gives the receiver no means to meet the duty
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
	URL       string `json:"url"`                 // without its user, password and query
	PublicKey string `json:"public_key,omitzero"` // if the events were signed with Ed25519
	Duties    []Duty `json:"duties"`
	// PaymentDuties are those of a receiver that reads the payment of payment.reconciled.
	PaymentDuties []Duty `json:"payment_duties"`
	// OrderDuties are those of a receiver that reads the order of order.reconciled.
	OrderDuties []Duty   `json:"order_duties"`
	Unseen      []string `json:"unseen"` // what cannot be seen from outside
}

// Passed reports whether every one of Duties is met.
func (r Report) Passed() bool { return allMet(r.Duties) }

// PassedStrictly reports whether PaymentDuties and OrderDuties are met too. A receiver meets those of an event that it
// does not handle by answering 2xx, as it must to any such type.
func (r Report) PassedStrictly() bool {
	return r.Passed() && allMet(r.PaymentDuties) && allMet(r.OrderDuties)
}

func allMet(duties []Duty) bool {
	return len(duties) > 0 && !slices.ContainsFunc(duties, func(d Duty) bool { return d.Result != Met && d.applies() })
}

func (d Duty) applies() bool { return d.Result != NotApplicable }

// WriteText writes the report for a person at a terminal.
func (r Report) WriteText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Receiver at %s\n", terminal.Safe(r.URL))
	if r.PublicKey != "" {
		fmt.Fprintf(&text, "Signed with Ed25519, so it must verify with %s\n", r.PublicKey)
	}
	text.WriteString("\n")
	count, total := writeDuties(&text, r.Duties)
	fmt.Fprintf(&text, "\n%d of %d duties met.\n\nFor a receiver of order.reconciled (--strict makes these count):\n",
		count, total)
	writeDuties(&text, r.OrderDuties)
	text.WriteString("\nFor a receiver of payment.reconciled (--strict makes these count):\n")
	writeDuties(&text, r.PaymentDuties)
	text.WriteString("\nThis cannot be seen from outside, so check it in the receiver's code:\n")
	for _, point := range r.Unseen {
		fmt.Fprintf(&text, "- %s\n", point)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// writeDuties returns how many are met, and how many apply.
func writeDuties(text *strings.Builder, duties []Duty) (count, total int) {
	labels := map[Result]string{Met: "met", NotMet: "NOT MET", NotChecked: "not checked", NotApplicable: "n/a"}
	for _, duty := range duties {
		fmt.Fprintf(text, "%-12s %s: %s\n", labels[duty.Result], duty.Title, terminal.Safe(duty.Detail))
		if duty.Remedy != "" {
			fmt.Fprintf(text, "%-12s Remedy: %s\n", "", duty.Remedy)
		}
		if duty.Result == Met {
			count++
		}
		if duty.applies() {
			total++
		}
	}
	return count, total
}
