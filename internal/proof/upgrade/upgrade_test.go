package upgrade

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
	"github.com/chasqui-hooks/chasqui/receiver"
)

func TestEachReleasesDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	for _, from := range releases {
		t.Run(from.commit, func(t *testing.T) {
			testdb.OnBoth(t, func(t *testing.T, db string) {
				world := startOutside(t)
				checkWhole(t, db, loadRelease(t, from, db, world.url), world)
			})
		})
	}
}

func TestMigrateConvertsOldDataOnceItHasTheMasterKey(t *testing.T) {
	t.Parallel()
	program := servertest.Build(t, "cmd/chasqui")
	testdb.OnBoth(t, func(t *testing.T, db string) {
		old := loadRelease(t, firstRelease, db, startOutside(t).url)
		unshapedAfterMigrate := func(masterKey string) int {
			process := servertest.NewProcess(t, program, "db", "migrate", "--db", db)
			process.Env = []string{"CHASQUI_MASTER_KEY=" + masterKey}
			if process.Start(); process.Wait() != 0 {
				t.Fatal(process.Log())
			}
			return count(t, db, "SELECT COUNT(*) FROM payments WHERE state = '' AND version > 0")
		}
		if without, with := unshapedAfterMigrate(""), unshapedAfterMigrate(old.MasterKey); without != 2 || with != 0 {
			t.Errorf("%d old payments are left without the key, and %d with it", without, with)
		}
		if count(t, db, "SELECT COUNT(*) FROM compaction_due") != 0 {
			t.Error("the file has not been rewritten")
		}
	})
}

// upgraded is today's server on the fixture. Its clock stands at the fixture's time until it is moved.
type upgraded struct {
	*servertest.Node
	t      *testing.T
	db     string
	old    release
	world  *outside
	passed atomic.Int64
}

func checkWhole(t *testing.T, db string, old release, world *outside) {
	u := &upgraded{t: t, db: db, old: old, world: world}
	u.Node = servertest.Start(t, db, func(c *server.Config) {
		c.MasterKeys, c.Schedule =
			servertest.Keys(t, old.MasterKey),
			webhook.Schedule{webhook.Duration(time.Hour), webhook.Duration(time.Hour)}
		c.TxTimeout = servertest.Patience
		c.Now = func() time.Time { return old.Time.Add(time.Duration(u.passed.Load())) }
	}).As(old.Key)

	u.checkOldPaymentsGetTheirShape()
	u.checkCredentials()
	u.checkRepeatsAreDuplicates()
	u.checkAnswersAreTheSame()
	u.finishWaitingWork()
	u.checkWebhooks()
	u.checkTheFeedGoesOn()
}

func list[Item any](u *upgraded, path string) []Item {
	return servertest.Call[webhook.Page[Item]](u.Node, http.MethodGet, path, nil).Data
}

func (u *upgraded) checkOldPaymentsGetTheirShape() {
	var shapes []string
	for _, entry := range list[webhook.PaymentEntry](u, shop+"/payments") {
		p := entry.Payment
		shapes = append(shapes, fmt.Sprintf("%s v%d %s %d %s %s", entry.ID, entry.Version, p.State,
			webhook.ZeroIfNull(p.Amount), webhook.ZeroIfNull(p.Currency), webhook.ZeroIfNull(p.Reference)))
	}
	if want := []string{
		"101 v1 pending 2550 PEN order-101", "102 v1 paid 2550 PEN order-102",
	}; !slices.Equal(shapes, want) {
		u.t.Errorf("the payments are %q, want %q", shapes, want)
	}
	if requests := u.world.providerRequests.Load(); requests > 0 {
		u.t.Errorf("that took %d requests to the provider", requests)
	}
}

func (u *upgraded) checkCredentials() {
	u.As(u.old.TenantKey).Do(http.MethodGet, "/v1/payments/pay_1", nil)
	u.As(u.old.TenantKey).Refused(http.StatusForbidden, http.MethodDelete, shop+"/endpoints/plain", nil)
	u.As(u.old.RevokedKey).Refused(http.StatusUnauthorized, http.MethodGet, shop+"/events", nil)
	response := send(u.t, http.MethodGet, u.URL+"/console/", "", map[string]string{"Cookie": u.old.Session})
	if response.status != http.StatusOK || strings.Contains(response.path, "sign-in") {
		u.t.Errorf("the old session got %+v", response)
	}
}

func (u *upgraded) checkRepeatsAreDuplicates() {
	if !servertest.Call[webhook.Receipt](u.Node, http.MethodPost, shop+"/events",
		`{"id":"gone","type":"gone","data":{"of": "gone"}}`).Duplicate {
		u.t.Error("a repeat of an old event is no duplicate")
	}
	u.Refused(http.StatusConflict, http.MethodPost, shop+"/events", `{"id":"gone","type":"gone","data":2}`)
	// The comparison of the lists of events shows that this stores nothing.
	again := u.old.Notification
	if response := send(u.t, http.MethodPost, u.URL+again.Path, again.Body,
		again.Headers); response.status != http.StatusOK {
		u.t.Errorf("a repeat of the provider's webhook got %d", response.status)
	}
}

func (u *upgraded) checkAnswersAreTheSame() {
	for path, answer := range u.old.Answers {
		// The release showed the token in an attempt's URL, which is now masked.
		if strings.HasPrefix(path, shop+"/events/") {
			answer = bytes.ReplaceAll(answer, []byte("hunter22-of-the-shop"), []byte("xxxxx"))
		}
		// It called the source healthy, although the tenant's endpoint has failed deliveries.
		if path == shop+"/sources" {
			answer = bytes.Replace(answer, []byte(`"healthy"`), []byte(`"blocked"`), 1)
		}
		var then any
		servertest.Must(u.t, json.Unmarshal(answer, &then))
		for _, difference := range differences(path, then, servertest.Call[any](u.Node, http.MethodGet, path, nil)) {
			u.t.Error(difference)
		}
	}
	for id, want := range map[string]bool{"dismissed": true, "exhausted": false} {
		if got := servertest.Call[webhook.Event](u.Node, http.MethodGet, shop+"/events/"+id,
			nil).Withdrawn; got != want {
			u.t.Errorf("the event %s is withdrawn: %t, want %t", id, got, want)
		}
	}
}

// differences compares two JSON values, of which the later may have further fields.
func differences(path string, then, now any) (found []string) {
	switch then := then.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for name, value := range then {
			found = append(found, differences(path+"."+name, value, object[name])...)
		}
	case []any:
		items, _ := now.([]any)
		if len(items) != len(then) {
			return []string{fmt.Sprintf("%s had %d items and has %d", path, len(then), len(items))}
		}
		for i, value := range then {
			found = append(found, differences(fmt.Sprint(path, ".", i), value, items[i])...)
		}
	default:
		if then != now {
			return []string{fmt.Sprintf("%s was %v and is %v", path, then, now)}
		}
	}
	return found
}

func (u *upgraded) finishWaitingWork() {
	u.passed.Add(int64(2 * time.Hour))
	u.Do(http.MethodPatch, shop+"/endpoints/paused", `{"status":"active"}`)
	u.Do(http.MethodPatch, busy+"/endpoints/missed", `{"status":"active"}`)
	servertest.Eventually(u.t, "the open watches are looked up and nothing is pending", func() bool {
		// Rate limits need time to pass, but a clock that ran on during an attempt would end its lease.
		if count(u.t, u.db, "SELECT COUNT(*) FROM deliveries WHERE state = 'sending'") == 0 {
			u.passed.Add(int64(time.Second))
		}
		servertest.Must(u.t, u.RunChores(u.t.Context()))
		stale := slices.ContainsFunc(list[webhook.Watch](u, shop+"/sources/mp/watches?open=true"),
			func(w webhook.Watch) bool {
				return w.CheckedAt == nil || w.CheckedAt.Std().Before(u.old.Time)
			})
		return !stale && len(list[webhook.Event](u, "/v1/events?status=pending&limit=1")) == 0
	})
}

func (u *upgraded) checkWebhooks() {
	// Of the payments only 103 has news: the open 101 is as the release last saw it.
	reconciled := list[webhook.Event](u, shop+"/events?type=payment.reconciled")
	if len(reconciled) != 3 || reconciled[0].PaymentID() != "103" {
		u.t.Fatalf("the events of lookups are %+v", reconciled)
	}
	open := servertest.Call[webhook.Watch](u.Node, http.MethodGet, shop+"/sources/mp/watches/101", nil).Payment
	if subscription := webhook.ZeroIfNull(open.Subscription); subscription != "sub-101" {
		u.t.Errorf("the old payment has the subscription %q, though its lookup has named one", subscription)
	}
	ordered := []string{"ordered1", "ordered2", "ordered3"}
	want := append([]string{reconciled[0].ID, "limited2", "limited3", "rotated", "paused", "inflight"}, ordered...)
	for i := range 505 {
		want = append(want, fmt.Sprint("missed", i))
	}

	var got []string
	for _, hook := range u.world.received() {
		got = append(got, hook.ID)
		u.checkSignature(hook, u.old.Secret)
		if hook.ID == "rotated" {
			u.checkSignature(hook, u.old.NewSecret)
			if header := hook.Header.Get("X-Shop"); header != "a throwaway header" {
				u.t.Errorf("the endpoint's own header is %q", header)
			}
		}
	}
	if order := slices.DeleteFunc(slices.Clone(got), func(id string) bool {
		return !slices.Contains(ordered, id)
	}); !slices.Equal(order, ordered) {
		u.t.Errorf("the ordered endpoint got %q", order)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		u.t.Errorf("the receivers got\n%q\nwant\n%q", got, want)
	}
}

// checkTheFeedGoesOn reads as a consumer that had reached the end of the release's feed.
func (u *upgraded) checkTheFeedGoesOn() {
	var end webhook.Page[json.RawMessage]
	servertest.Must(u.t, json.Unmarshal(u.old.Answers[shop+"/feed"], &end))
	u.Do(http.MethodPost, shop+"/events", `{"id":"new","type":"unwanted","data":0}`)
	news := list[webhook.Envelope](u, shop+"/feed?after="+end.Next)
	if len(news) != 2 || news[0].Type != "payment.reconciled" || news[1].ID != "new" {
		u.t.Errorf("after the old cursor the feed has %+v", news)
	}
}

func (u *upgraded) checkSignature(hook servertest.Webhook, secret string) {
	verifier, err := receiver.NewVerifier(secret)
	servertest.Must(u.t, err)
	signedAt, err := strconv.ParseInt(hook.Header.Get("Webhook-Timestamp"), 10, 64)
	servertest.Must(u.t, err)
	if err := verifier.VerifyAt(hook.Header, hook.Body, time.Unix(signedAt, 0)); err != nil {
		u.t.Errorf("%s: %v", hook.ID, err)
	}
}

// outcome is where a request ended after its redirects.
type outcome struct {
	status int
	path   string
}

func send(t *testing.T, method, url, body string, headers map[string]string) outcome {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	servertest.Must(t, err)
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	servertest.Must(t, err)
	defer response.Body.Close()
	return outcome{response.StatusCode, response.Request.URL.Path}
}
