// Package mistakes proves that an operator's mistake ends with every payment right, or with a person told what to do.
package mistakes

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// notice is the time within which a problem must show. The second beyond it allows for the trade's own duration.
const notice = time.Duration(webhook.DefaultFailingAfter) + time.Second

// outcome is how a mistake has ended.
type outcome string

const (
	harmless outcome = "right by itself"
	refused  outcome = "refused"
	reported outcome = "reported and remedied"
	silent   outcome = "silent"
)

func onBoth(t *testing.T, test func(*testing.T, testdb.Engine)) {
	t.Parallel()
	for _, engine := range testdb.Engines {
		if engine.New = migrated.Postgres; engine.Name == "sqlite" {
			engine.New = migrated.SQLite
		}
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

func TestNoMistakeIsSilent(t *testing.T) {
	onBoth(t, func(t *testing.T, engine testdb.Engine) {
		var mu sync.Mutex
		counts := map[outcome]int{}
		t.Cleanup(func() { t.Logf("of %d mistakes: %v", len(mistakes), counts) })
		for i, m := range mistakes {
			t.Run(m.name, func(t *testing.T) {
				if engine.Name == "postgres" && i%4 != 0 { // Each takes several times as long there.
					testdb.Long(t)
				}
				t.Parallel()
				w, result := judge(t, engine, m)
				if result == silent {
					t.Errorf("no problem was shown in time, and these stay wrong: %v", w.wrongPayments())
				}
				mu.Lock()
				defer mu.Unlock()
				counts[result]++
			})
		}
	})
}

// These are the limits that the manual admits. They also show that the judge can fail.
func TestMistakesThatLookMeantAreSilent(t *testing.T) {
	t.Parallel()
	for _, m := range lookMeant {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			if _, result := judge(t, testdb.Engine{New: migrated.SQLite}, m); result != silent {
				t.Errorf("it is now %s, so it belongs with the other mistakes", result)
			}
		})
	}
}

// judge makes a mistake in a working world. It goes only by what the applications hold and what the server says.
func judge(t *testing.T, engine testdb.Engine, m mistake) (*world, outcome) {
	if m.provider == nil {
		m.provider = providertest.Generic // It has no list from which catch-up could make up for the mistake.
	}
	w := newWorld(t, engine, m.provider, cmp.Or(m.shopTakes, webhook.TypeReconciled))
	w.trade()
	w.settle()
	w.skip(time.Minute)
	w.mustBeWell("before the mistake")

	result, repair := harmless, sync.OnceFunc(m.make(w))
	w.trade()
	if len(w.refusals) > 0 {
		t.Log("refused:", w.refusals[0])
		result = refused
		repair()
		w.publishAgain()
		w.putOrdersAgain()
	}
	w.pass(notice)
	if len(w.problems()) > 0 {
		result = reported
		w.remedyAll(m.where, repair)
		w.pass(notice)
	}
	if result == harmless && len(w.wrongPayments()) > 0 {
		if w.pass(2 * webhook.Day); len(w.wrongPayments()) > 0 {
			return w, silent
		}
	}
	w.mustBeWell("after it was " + string(result))
	if result != harmless { // A remedy that only hides the problem would leave the next payments wrong.
		w.trade()
		w.pass(notice)
		w.mustBeWell("after further trade")
	}
	t.Log(result)
	return w, result
}

func (w *world) mustBeWell(when string) {
	w.t.Helper()
	if wrong, problems := w.wrongPayments(), w.problems(); len(wrong)+len(problems) > 0 {
		w.t.Fatalf("%s: wrong payments %v, problems %v", when, wrong, problems)
	}
}

func (w *world) wrongPayments() (wrong []string) {
	for _, a := range w.applications {
		a.mu.Lock()
		for id, truth := range a.truth {
			if held := a.held[id]; held != truth {
				held.Note, truth.Note = "", ""
				wrong = append(wrong, fmt.Sprintf("%s has %v for %v", a.tenant, held, truth))
			}
		}
		a.mu.Unlock()
	}
	slices.Sort(wrong)
	return wrong
}

// shownProblem is a problem as a client reads it, with the key of its environment.
type shownProblem struct {
	ID, Tenant, Message, Command string
	Kind                         webhook.ProblemKind
	key                          string
}

func (p shownProblem) String() string { return fmt.Sprintf("%s: %s", p.Kind, p.Message) }

// problems lists those of both environments.
func (w *world) problems() (all []shownProblem) {
	for _, key := range []string{w.node.API.Key, w.testKey} {
		page := servertest.Call[webhook.Page[shownProblem]](w.node.As(key), http.MethodGet, "/v1/problems", nil)
		for _, p := range page.Data {
			p.key = key
			all = append(all, p)
		}
	}
	slices.SortStableFunc(all, func(a, b shownProblem) int { return cmp.Compare(a.Kind, b.Kind) })
	return all
}
