package store

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestOnlyAFilterOnAFieldThatTheEventsLackIsAProblem(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		filtered := func(field string, data ...string) []string {
			f.change(func(c *EndpointConfig) {
				c.Filter = []webhook.Condition{{Field: field, Gte: json.RawMessage("100")}}
			})
			var round Round
			for _, text := range data {
				event := webhook.Publication{Type: "sale", Data: []byte(text)}
				round.Submissions = append(round.Submissions, f.submission(event))
			}
			f.commit(round)
			return f.lateProblems()
		}
		const small = `{"amount":5,"payer":{"age":30}}`
		f.want(filtered("amount", small), "[]")
		f.want(filtered("tip", small), "[]")
		f.want(filtered("amounts", `{"amounts":1}`, small), "[]")
		for _, field := range []string{"data.amount", "amuont", "Payer.age"} {
			f.want(filtered(field, small), "[filter_mistyped:ep]")
			f.must(f.acknowledge(false))
		}
		f.want(filtered("total", slices.Repeat([]string{small}, latestFiltered)...), "[filter_mistyped:ep]")
	})
}
