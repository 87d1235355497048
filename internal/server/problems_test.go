package server_test

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestATenantKeyHasOnlyTheProblemsOfItsOwnEndpoints(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		n := servertest.Start(t, db)
		n.Do(http.MethodPost, shop+"/endpoints", `{"id":"ep","url":"https://shop.example","status":"disabled"}`)
		publish(n, approved)
		n.Do(http.MethodPut, "/v1/hold", `{"reason":"a secret reason"}`)
		as := func(tenant string) *servertest.Node {
			return n.As(n.NewKey(webhook.Tenant{Env: webhook.Live, ID: tenant}, webhook.ScopeFull).Token)
		}
		problems := func(caller *servertest.Node) []webhook.OpenProblem {
			return servertest.Call[webhook.Page[webhook.OpenProblem]](caller, http.MethodGet, "/v1/problems", nil).Data
		}
		own, other := as("shop"), as("other")
		all, seen := problems(n), problems(own)
		if len(all) != 2 || len(seen) != 1 || seen[0].SubjectID != "ep" || len(problems(other)) != 0 {
			t.Fatalf("the operator sees %v, and the tenant %v", all, seen)
		}
		other.Refused(http.StatusForbidden, http.MethodGet, "/v1/problems?tenant=shop", nil)
		other.Refused(http.StatusNotFound, http.MethodPost, "/v1/problems/"+seen[0].ID+"/acknowledge", nil)
		own.Refused(http.StatusNotFound, http.MethodPost, "/v1/problems/"+all[0].ID+"/acknowledge", nil)
		own.Do(http.MethodPost, "/v1/problems/"+seen[0].ID+"/acknowledge", nil)
		if left := problems(n); len(left) != 1 || left[0].Kind != webhook.ProblemHold {
			t.Errorf("after the acknowledgement there are %v", left)
		}
	})
}
