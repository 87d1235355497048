package demo

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestServeShowsEveryStateAndLeavesNothing(t *testing.T) {
	expectNoFilesLeft(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- Serve(ctx, out, "127.0.0.1:0")
		out.Close()
	}()

	var text string
	for lines := bufio.NewScanner(printed); !strings.Contains(text, "Ctrl-C") && lines.Scan(); {
		text += lines.Text() + "\n"
	}
	found := regexp.MustCompile(`(?s)(http://[^/]+)/console/enter\?token=\w+.*(chq_live_\w+).*/console/enter\?token=`).
		FindStringSubmatch(text)
	if found == nil {
		stop()
		t.Fatalf("no links and key in %q: %v", text, <-ended)
	}
	n := &servertest.Node{TB: t, API: client.Client{URL: found[1], Key: found[2]}}
	expectWholePayments(t, n)
	seen := statesShown(n)
	for _, want := range []string{
		"active", "paused", "disabled", "failing", "pending", "succeeded", "exhausted", "dismissed", "gone",
		"clock", "wrong_secret", "open payments", "silent changes", "event.replay", "endpoint.recover", "a busy day",
	} {
		if !seen[want] {
			t.Errorf("the day has no %s", want)
		}
	}

	stop()
	servertest.Must(t, <-ended)
}

// expectWholePayments checks that no source or payment has a warning or a blank for a visitor to wonder about.
func expectWholePayments(t *testing.T, n *servertest.Node) {
	for _, source := range list[webhook.Source](n, "/v1/sources") {
		if len(source.Warnings) > 0 || source.Health.FailingSince != nil {
			t.Errorf("%s has the warnings %q and the health %+v", source.ID, source.Warnings, source.Health)
		}
		for _, watch := range list[webhook.Watch](n, client.Tenant(market, "sources", source.ID, "watches")) {
			p := webhook.ZeroIfNull(watch.Payment)
			if watch.CheckedAt != nil &&
				(len(watch.Warnings) > 0 || p.Amount == nil || p.Currency == nil || p.Reference == nil) {
				t.Errorf("%s is %+v, with the warnings %q", watch.PaymentID, p, watch.Warnings)
			}
		}
	}
}

func statesShown(n *servertest.Node) map[string]bool {
	seen := map[string]bool{}
	note := func(state string, present bool) { seen[state] = seen[state] || present }
	for _, e := range list[webhook.Endpoint](n, "/v1/endpoints") {
		note(string(e.Status), true)
		note("failing", e.Status == webhook.Active && e.Health.FailingSince != nil)
	}
	for _, status := range []string{"pending", "succeeded", "failed"} {
		for _, event := range list[webhook.Event](n, "/v1/events?limit=200&status="+status) {
			for _, d := range event.Deliveries {
				note(string(d.Status), true)
				note(string(webhook.ZeroIfNull(d.Reason)), true)
			}
		}
	}
	for _, source := range list[webhook.Source](n, "/v1/sources") {
		for _, refusal := range source.Refusals {
			note(string(refusal.Cause), true)
		}
		note("open payments", source.Reconciliation.OpenPayments > 0)
		note("silent changes", source.Reconciliation.SilentChanges > 0)
	}
	for _, entry := range list[webhook.AuditEntry](n, "/v1/audit") {
		note(entry.Action, true)
	}
	hours := servertest.Call[webhook.Overview](n, http.MethodGet, "/v1/overview", nil).Hours
	note("a busy day", len(slices.DeleteFunc(hours, func(a webhook.Activity) bool { return a.Succeeded == 0 })) > 20)
	return seen
}

func list[T any](n *servertest.Node, path string) []T {
	return servertest.Call[webhook.Page[T]](n, http.MethodGet, path, nil).Data
}

func TestTheDemoOutlastsWhatAVisitorDeletes(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ticks := make(chan time.Time, 3)
	for range cap(ticks) {
		ticks <- time.Time{}
	}
	var out strings.Builder
	keepGoing(ctx, &out, ticks, func(context.Context) error {
		if len(ticks) == 0 {
			stop()
		}
		return errors.New("there is no source")
	})
	if len(ticks) > 0 || strings.Count(out.String(), "there is no source") != 1 {
		t.Errorf("%d ticks were left, after %q", len(ticks), out.String())
	}
}

func TestServeNamesAnAddressThatItCannotUse(t *testing.T) {
	if err := Serve(t.Context(), io.Discard, "127.0.0.1:port"); err == nil ||
		!strings.Contains(err.Error(), "--listen") {
		t.Errorf("got %v", err)
	}
}
