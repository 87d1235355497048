package docs

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// rule is one way to call the engine, in the cases in which the store does.
type rule struct {
	method  string
	applies func(delivery.Delivery) bool
	call    func(*delivery.Rules, *delivery.Delivery)
}

func isNew(d delivery.Delivery) bool     { return d.State == "" }
func isStored(d delivery.Delivery) bool  { return d.State != "" }
func isWaiting(d delivery.Delivery) bool { return d.State == delivery.Waiting }
func isSending(d delivery.Delivery) bool { return d.State == delivery.Sending }
func isOpen(d delivery.Delivery) bool    { return d.Queue.Policy.Closed() == "" }

func record(status int) rule {
	return rule{"Record", isSending, func(s *delivery.Rules, d *delivery.Delivery) {
		s.Record(d, delivery.Result{StartedAt: s.Now, Answer: webhook.Answer{StatusCode: status}})
	}}
}

func serve(inTurn bool) rule {
	return rule{"Serve", isWaiting, func(s *delivery.Rules, d *delivery.Delivery) {
		first := *d
		if d.Queue.Policy.Ordered = true; !inTurn {
			first.Event--
		}
		s.Serve([]*delivery.Fetch{{Queue: d.Queue, Found: []*delivery.Delivery{d}}}, []*delivery.Delivery{&first})
	}}
}

var rules = []rule{
	record(200), record(500), record(410), serve(true), serve(false),
	{"Accept", isNew, func(s *delivery.Rules, d *delivery.Delivery) { s.Accept(d) }},
	{"Abandon", isSending, (*delivery.Rules).Abandon},
	{"Replay", isOpen, (*delivery.Rules).Replay},
	{"Resend", isOpen, func(s *delivery.Rules, d *delivery.Delivery) { s.Resend(d, delivery.CommandRecover) }},
	{"Dismiss", isStored, func(s *delivery.Rules, d *delivery.Delivery) { s.Dismiss(d) }},
	{"Erase", isStored, func(s *delivery.Rules, d *delivery.Delivery) { s.Erase(d) }},
	{"Release", isStored, (*delivery.Rules).Release},
	{"Close", func(d delivery.Delivery) bool { return d.State.Queued() && !isOpen(d) }, (*delivery.Rules).Close},
}

type endlessBudget struct{}

func (endlessBudget) Room(*delivery.Queue) int       { return webhook.MaxInFlight }
func (endlessBudget) Take(*delivery.Queue, int) bool { return true }

// standing is what the rules remember of a delivery, as far as it decides the next state.
type standing struct {
	state      delivery.State
	afterwards delivery.Command
}

// arrowsOfTheEngine tries every rule on every standing that a new delivery can reach.
func arrowsOfTheEngine() []string {
	arrows, reached := map[string]bool{}, []standing{{}}
	for i := 0; i < len(reached); i++ {
		from := reached[i]
		for _, status := range []webhook.EndpointStatus{webhook.Active, webhook.Paused, webhook.Disabled} {
			for _, r := range rules {
				step := &delivery.Rules{Now: time.Unix(1e9, 0), Budget: endlessBudget{},
					Random: func() float64 { return 0 }, NewStamp: func(s stamp.Stamp) stamp.Stamp { return s + 1 }}
				queue := &delivery.Queue{
					Policy: delivery.Policy{Status: status, Schedule: webhook.DefaultSchedule, MaxInFlight: 1},
				}
				d := delivery.Delivery{
					Queue: queue, Event: 2, Resource: "payment", State: from.state,
					Afterwards: from.afterwards, At: step.Now,
				}
				if !r.applies(d) {
					continue
				}
				if r.call(step, &d); d.State != from.state {
					arrows[arrow(cmp.Or(string(from.state), "[*]"), string(d.State), r.method)] = true
				}
				if to := (standing{d.State, d.Afterwards}); !slices.Contains(reached, to) {
					reached = append(reached, to)
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(arrows))
}

func arrow(from, to, method string) string { return strings.ToLower(from+" → "+to) + ": " + method }

func TestStateDiagramIsWhatTheEngineDoes(t *testing.T) {
	var drawn []string
	for _, line := range regexp.MustCompile(`(\S+) --> (\w+): (.+)`).
		FindAllStringSubmatch(read(t, "contributor/architecture.md"), -1) {
		for method := range strings.SplitSeq(line[3], ", ") {
			drawn = append(drawn, arrow(line[1], line[2], method))
		}
	}
	slices.Sort(drawn)
	if made := arrowsOfTheEngine(); !slices.Equal(drawn, made) {
		t.Errorf("the page draws\n%q\nand the engine makes\n%q", drawn, made)
	}
}
