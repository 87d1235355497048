// Package docs holds the tests that keep the manual true.
package docs

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/api"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	servertest.Must(t, err)
	return string(text)
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func section(t *testing.T, page, heading string) string {
	_, rest, _ := strings.Cut(read(t, page), "\n## "+heading+"\n")
	text, _, _ := strings.Cut(rest, "\n## ")
	return text
}

func TestAPIPageListsEveryRoute(t *testing.T) {
	n := servertest.Start(t, filepath.Join(t.TempDir(), "chasqui.db"))
	var served []string
	for path, methods := range servertest.Call[struct {
		Paths map[string]map[string]struct{}
	}](n, http.MethodGet, "/openapi.json", nil).Paths {
		for method := range maps.Keys(methods) {
			served = append(served, strings.ToUpper(method)+" "+strings.Replace(path, "/v1/tenants/{tenant}", "T", 1))
		}
	}
	listed := captures("`([A-Z]+ [T/][^`]*)`", section(t, "reference/api.md", "Routes"))
	slices.Sort(served)
	if slices.Sort(listed); !slices.Equal(listed, served) {
		t.Errorf("the page lists\n%q\nand the server has\n%q", listed, served)
	}
}

func TestAPIPageListsEveryField(t *testing.T) {
	for heading, request := range map[string]reflect.Type{
		"Endpoints": reflect.TypeFor[webhook.NewEndpoint](), "Events": reflect.TypeFor[webhook.Publication](),
	} {
		var taken []string
		for _, field := range reflect.VisibleFields(request) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				taken = append(taken, name)
			}
		}
		listed := captures("(?m)^\\| `(\\w+)` \\|", section(t, "reference/api.md", heading))
		slices.Sort(taken)
		if slices.Sort(listed); !slices.Equal(listed, taken) {
			t.Errorf("%s lists %q, and the request has %q", heading, listed, taken)
		}
	}
}

func TestLimitsPageHasTheLimitsInForce(t *testing.T) {
	days := func(d time.Duration) string { return fmt.Sprintf("%d days", d/webhook.Day) }
	want := []string{
		fmt.Sprint(server.DefaultMaxBody>>20, " MiB"), fmt.Sprint(api.MaxSettings>>10, " KiB"), "10000 levels",
		fmt.Sprint(webhook.MaxName, " characters"), fmt.Sprint(webhook.MaxNote, " bytes"),
		fmt.Sprint(webhook.MaxBatch), fmt.Sprint(webhook.MaxFanOut), fmt.Sprint(webhook.MaxLimit),
		fmt.Sprint(webhook.PageBytes>>20, " MiB or so, and at least one item"),
		fmt.Sprintf("%d of its own keys and %[1]d of the operator's, each for up to %.0[2]f seconds",
			webhook.MaxFeedWaits, webhook.MaxFeedWait.Std().Seconds()),
		fmt.Sprintf("%d of each delivery's newest, within %d MiB or so", webhook.ShownAttempts, webhook.PageBytes>>20),
		"1000 a second, and 2000 at once",
		fmt.Sprintf("%d attempts of a delivery, or %d deliveries of an event", webhook.MaxReplayedAttempts,
			webhook.MaxReplayedDeliveries),
		fmt.Sprintf("%d; from %d on, only the operator can add one", webhook.MaxEndpoints,
			webhook.MaxEndpointsByTenant),
		fmt.Sprint(webhook.MaxURL, " bytes"),
		fmt.Sprint(webhook.MaxFilters),
		fmt.Sprintf("%d conditions, with %d values in an `in`, %d bytes in a value and %d names in a `field`",
			webhook.MaxConditions, webhook.MaxChoices, webhook.MaxOperand, webhook.MaxFieldDepth),
		fmt.Sprint(webhook.MaxMissed, " failed deliveries, and as many that wait"),
		fmt.Sprintf("%d, each with an `envelope` of up to %d bytes", webhook.MaxFormats, signing.MaxEnvelope),
		fmt.Sprint(webhook.MaxEventTypes), fmt.Sprint(webhook.MaxMetadata, " bytes"),
		fmt.Sprintf("%d, of %d bytes in all", webhook.MaxHeaders, webhook.MaxHeaderBytes),
		fmt.Sprintf("%d gaps, each from %s to %s", webhook.MaxGaps, webhook.MinGap, days(webhook.MaxGap.Std())),
		webhook.MaxTimeout.String(), fmt.Sprint(webhook.MaxInFlight),
		fmt.Sprintf("%v to %v a second", webhook.MinRate, webhook.MaxRate), days(webhook.MaxOverlap.Std()),
		webhook.MaxLinkLife.String(), fmt.Sprintf("%s to %s", webhook.MinEvery, catalog.MaxEvery),
		fmt.Sprintf("%d rising ages, each from %s to %s", catalog.MaxList, webhook.MinEvery,
			days(catalog.MaxRecheck.Std())), fmt.Sprint(webhook.MaxReference, " bytes"),
		webhook.Duration(webhook.MaxRetryAfter).String(), fmt.Sprint(webhook.MaxResponse, " bytes"),
		fmt.Sprint(payment.MaxUnconfirmed), days(webhook.MaxWatch),
	}
	for _, a := range []store.Allowance{
		store.Changes, store.NewEndpoints, store.TestEvents, store.NewWatches, store.OrderChanges, store.Inclusions,
		store.SignIns,
	} {
		want = append(want, fmt.Sprintf("%d at once, then %d a day", a.AtOnce, a.ADay))
	}
	// The rows that begin with a number of open files are checked beside the code that divides those.
	page := regexp.MustCompile(`(?m)^\| \d+,\d{3}\b.*$`).ReplaceAllString(read(t, "reference/limits.md"), "")
	if listed := captures(`(?m)\| (\d[^|]*) \|$`, page); !slices.Equal(listed, want) {
		t.Errorf("the page has\n%q\nand the code\n%q", listed, want)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	var pages []string
	for _, pattern := range []string{"../*.md", "*.md", "*/*.md", "../examples/*.md", "../examples/*/README.md"} {
		found, err := filepath.Glob(pattern)
		servertest.Must(t, err)
		pages = append(pages, found...)
	}
	for _, page := range pages {
		for _, link := range captures(`\]\(([^):]+)\)`, read(t, page)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := filepath.Join(filepath.Dir(page), file)
			if file == "" {
				target = page
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" &&
				!slices.ContainsFunc(captures(`(?m)^#+ (.+)$`, read(t, target)), func(heading string) bool {
					return anchor == strings.ReplaceAll(regexp.MustCompile(`[^\pL\d _-]`).
						ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
				}) {
				t.Errorf("%s: %s has no such heading", page, link)
			}
		}
	}
}
