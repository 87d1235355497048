package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func newImpatientPlatform(t *testing.T) platform {
	return newPlatform(t, func(c *server.Config) { c.FailingAfter = time.Millisecond })
}

// untilProblem repeats a command until it exits with 1 and has said the text.
func (u terminalUser) untilProblem(command, text string) (output string) {
	u.t.Helper()
	servertest.Eventually(u.t, command+" reports "+text, func() bool {
		code, stdout, stderr := u.run(command)
		output = stdout + stderr
		return code == exitFailure && strings.Contains(output, text)
	})
	return output
}

func TestStatusListsAndAcknowledgesProblems(t *testing.T) {
	t.Parallel()
	p := newImpatientPlatform(t)
	equal(t, "the calm line", p.ok("status"), "No problems in live.\n")
	equal(t, "the calm JSON", p.ok("status --json"), "")
	has(t, p.fails("status --tenant acne"), "acne")

	p.ok("endpoints create --tenant calm", newShop(t, http.StatusOK).url)
	p.ok("endpoints create --tenant acme --id shop", newShop(t, http.StatusServiceUnavailable).url)
	p.publish("acme", paid("evt_1", "pay_1"))
	output := p.untilProblem("status", "deliveries_failed")
	has(t, output, "the endpoint shop of acme, since", "evt_1", "Remedy: Repair the receiver",
		"chasqui recover shop --tenant acme --since", "1 problem in live")
	has(t, p.ok("status --tenant calm"), "No problems in live, for the tenant calm.")
	has(t, p.ok("endpoints show shop"), "deliveries_failed")

	id := regexp.MustCompile(`prb_\w+`).FindString(output)
	has(t, p.fails("status "+id), "need --acknowledge")
	has(t, p.fails("status --acknowledge"), "needs the id")
	has(t, p.fails("status --acknowledge "+id+" --seen-at 1d"), "more has gone wrong")
	code, stdout, stderr := p.run("status --acknowledge prb_gone " + id + " --reason refunded")
	equal(t, "the code after an unknown id", code, exitUnfinished)
	has(t, stderr, "prb_gone")
	has(t, stdout, "Acknowledged "+id)
	has(t, p.ok("status"), "No problems")
	has(t, p.ok("audit"), "problem.acknowledge", "refunded")
}

func TestStatusReadsEveryPage(t *testing.T) {
	t.Parallel()
	p, address := newImpatientPlatform(t), newShop(t, http.StatusOK).url
	const many = webhook.MaxLimit + 1
	const each = 13 // endpoints of a tenant, so that few events make many problems
	rows := []string{"tenant,id,url,status"}
	for i := range many {
		rows = append(rows, fmt.Sprintf("m%d,e%d,%s/%[2]d,paused", i/each, i, address))
	}
	p.typing(strings.Join(rows, "\n")).ok("endpoints import -")
	for i := 0; i < many; i += each {
		p.publish("m"+strconv.Itoa(i/each), paid("evt_1", "pay_1"))
	}
	output := p.untilProblem("status", strconv.Itoa(many)+" endpoint_paused")
	equal(t, "the commands", strings.Count(output, "chasqui endpoints resume"), many)
	equal(t, "the remedies", strings.Count(output, "Remedy:"), 1)
	_, lines, _ := p.run("status --json")
	equal(t, "the lines of JSON", strings.Count(lines, "\n"), many)
}

func TestStatusWithoutAnAnswerIsNoSuccess(t *testing.T) {
	t.Parallel()
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	t.Cleanup(broken.Close)
	code, stdout, stderr := local(t).run("status --key chq_x --url", broken.URL)
	equal(t, "the code", code, exitUnfinished)
	equal(t, "the output", stdout, "")
	has(t, stderr, "no answer")
}

func TestNoSourceIsHealthyWhileItsPaymentsAreBlocked(t *testing.T) {
	t.Parallel()
	p := newImpatientPlatform(t)
	b := p.withBank()
	b.put("p1", "approved", 1, "USD")
	blockedBy := func(kind string) {
		t.Helper()
		for _, command := range []string{"reconcile status --check", "reconcile status pay --check"} {
			lacks(t, p.untilProblem(command, kind), "healthy")
		}
		for _, command := range []string{"sources list", "sources show pay"} {
			has(t, p.ok(command), "blocked")
			lacks(t, p.ok(command), "healthy")
		}
	}
	p.ok("hold")
	blockedBy("1 hold")
	p.ok("hold --lift")
	p.ok("reconcile status --check")

	p.ok("watches add pay p1")
	blockedBy("payments_unheard")
	p.ok("endpoints create --tenant acme --id shop", newShop(t, http.StatusOK).url)
	p.ok("endpoints pause shop")
	p.ok("recover shop --include unsent --since 1d")
	blockedBy("endpoint_paused")
	p.ok("endpoints resume shop")
	p.until("sources list", "healthy")
}
