package node

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var (
	answered = webhook.Answer{StatusCode: 200}
	timedOut = webhook.Answer{Error: "timeout", TimedOut: true}
)

const healthy, newcomer stamp.Stamp = -1, -2

func frozenBudget() (*budget, *time.Time) {
	now := time.Unix(1e9, 0)
	return newBudget(func() time.Time { return now }), &now
}

// grab takes all that an endpoint, which is its own tenant, can get, up to a limit.
func grab(b *budget, endpoint stamp.Stamp, size, limit int) (tickets []ticket) {
	for len(tickets) < limit {
		t, ok := b.take(endpoint, endpoint, size)
		if !ok {
			break
		}
		tickets = append(tickets, t)
	}
	return tickets
}

func teach(b *budget, endpoint stamp.Stamp, answer webhook.Answer) {
	b.release(grab(b, endpoint, 1, 1)[0], answer)
}

func TestIdleNodeGivesEndpointsTheirLimit(t *testing.T) {
	b, _ := frozenBudget()
	if got := len(grab(b, newcomer, 1, webhook.DefaultMaxInFlight)); got != webhook.DefaultMaxInFlight {
		t.Errorf("a new endpoint got %d", got)
	}
	b, _ = frozenBudget()
	teach(b, healthy, answered)
	if got := len(grab(b, healthy, 1, webhook.MaxInFlight)); got != webhook.MaxInFlight {
		t.Errorf("an endpoint that answers got %d", got)
	}
}

func TestGreedyEndpointsLeaveRoom(t *testing.T) {
	for _, c := range []struct {
		name        string
		count, size int
		reputation  webhook.Answer
		left        int // for an endpoint that answers
	}{
		{"new and hung", 500, 1000, webhook.Answer{}, 50},
		{"known to hang", 10000, 1000, timedOut, 50},
		{"hung, with large bodies", 500, 4 << 20, webhook.Answer{}, 1},
		{"all hanging at once", 1000, 1000, answered, 1},
		{"all hanging at once, with large bodies", 1000, 4 << 20, answered, 1},
	} {
		b, _ := frozenBudget()
		teach(b, healthy, answered)
		for i := range stamp.Stamp(c.count) {
			teach(b, i, c.reputation)
		}
		for i := range stamp.Stamp(c.count) {
			grab(b, i, c.size, webhook.DefaultMaxInFlight)
		}
		if got := len(grab(b, healthy, 1, c.left)); got < c.left || b.used[trusted]+b.used[doubtful] > credits || b.used[spare] > spareCredits {
			t.Errorf("%s: a healthy endpoint got %d, with %v credits in use", c.name, got, b.used)
		}
		if len(grab(b, newcomer, 1<<20, 1)) == 0 {
			t.Errorf("%s: a new endpoint got nothing", c.name)
		}
	}
}

func TestSilentEndpointStopsGrowing(t *testing.T) {
	b, now := frozenBudget()
	teach(b, healthy, answered)
	grab(b, healthy, 1, 100)
	*now = now.Add(2 * silence)
	if got := len(grab(b, healthy, 1, 100)); got != 0 {
		t.Errorf("it got %d more", got)
	}
}

func TestOneTenantLeavesRoomForAnother(t *testing.T) {
	b, _ := frozenBudget()
	teach(b, healthy, answered)
	for i := range stamp.Stamp(20) {
		teach(b, i, answered)
		for range webhook.MaxInFlight {
			b.take(i, 0, 1)
		}
	}
	if got := len(grab(b, healthy, 1, webhook.MaxInFlight)); got < 200 {
		t.Errorf("the other tenant got %d", got)
	}
}

func TestSettledBudgetHoldsNothing(t *testing.T) {
	b, now := frozenBudget()
	for _, ticket := range grab(b, newcomer, 100<<10, 10) {
		b.release(ticket, timedOut)
	}
	*now = now.Add(2 * reputationMemory)
	b.forgetIdle()
	if b.used != [spare + 1]int{} || b.called[untried] != 0 || len(b.endpoints)+len(b.tenants) != 0 {
		t.Errorf("left over: %+v", b)
	}
}
