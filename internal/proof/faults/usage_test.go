package faults

import (
	"net/http"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// compareWithUsage checks that the faults have neither lost nor repeated a count for billing.
func compareWithUsage(t *testing.T, api client.Client, began time.Time, deliveries []*webhook.Delivery) {
	var got, want webhook.Usage
	for _, d := range deliveries {
		if want.Accepted++; d != nil && d.AttemptCount == 1 {
			want.SucceededAtOnce++
		} else {
			want.SucceededLater++
		}
	}
	months := map[string]bool{}
	for _, at := range []time.Time{began, time.Now()} {
		months[at.UTC().Format(webhook.MonthLayout)] = true
	}
	for month := range months {
		for tenant := range tenantCount {
			page, err := client.Call[webhook.UsagePage](t.Context(), api, http.MethodGet,
				"/v1/usage?month="+month+"&tenant="+tenantID(tenant), nil)
			servertest.Must(t, err)
			for _, u := range page.Data {
				got.Accepted += u.Accepted
				got.Pending += u.Pending
				got.Failed += u.Failed
				got.SucceededAtOnce += u.SucceededAtOnce
				got.SucceededLater += u.SucceededLater
			}
		}
	}
	if t.Logf("the usage is %+v", got); got != want {
		t.Errorf("by the log of attempts it is %+v", want)
	}
}
