package cli

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestUsageAsATableAndAsCSV(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	for _, tenant := range []string{"acme", "007", "@SUM"} {
		p.node.Do(http.MethodPost, "/v1/tenants/"+tenant+"/events", paid("evt_1", "pay_1"))
	}
	day := asLines[webhook.Usage](p.terminalUser, "usage --tenant acme")[0].Day
	month := day[:len(webhook.MonthLayout)]
	has(t, p.ok("usage --month "+month), "SUCCEEDED_AT_ONCE", "acme", "007", day)
	has(t, p.ok("usage --csv --month "+month),
		"tenant,day,accepted,succeeded_at_once,succeeded_later,failed,pending,deleted acme,"+day+",1,0,0,0,0, ",
		" '007,", " '@SUM,")
	has(t, p.ok("usage --csv --totals --month "+month), "tenant,month,", "acme,"+month+",1,")

	_, stdout, stderr := p.run("usage --month 2020-01")
	has(t, stdout+stderr, "Nothing has been counted", "complete only from")
	for _, bad := range []string{"2027-13", "2027-1", "2027-01-02", "January", "0001-01"} {
		has(t, p.fails("usage --month "+bad), "month", "such as 2027-01")
	}
	has(t, p.fails("usage --csv --json"), "either")
}

func TestTenantKeySeesOnlyItsOwnUsage(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.publish("acme", paid("evt_1", "pay_1"))
	p.publish("globex", paid("evt_1", "pay_1"))
	p.ok("tenants delete acme --yes")
	merchant := local(t).with("--url", p.node.URL, "--key", p.keyOf("acme"))
	has(t, merchant.ok("usage"), "Nothing has been counted")
	has(t, merchant.fails("usage --tenant globex"), "acme alone")
	has(t, p.ok("usage --tenant acme --csv"), ",1,0,0,0,0,yes")
}

func TestAMistypedTenantIsNotTakenForAnIdleOne(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.ok("tenants put acme")
	for _, command := range []string{"usage", "usage --csv", "endpoints export", "status"} {
		p.ok(command, "--tenant", "acme")
		code, _, stderr := p.run(command, "--tenant", "acne")
		equal(t, command+" fails", code != 0, true)
		has(t, stderr, "acne")
	}
}
