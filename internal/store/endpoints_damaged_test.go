package store

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// damage spoils the settings of an endpoint or a source, as a node finds them once its cache has let them go.
func (f *fixture) damage(table, id string) {
	f.tamper("UPDATE "+table+" SET config = $1 WHERE id = $2", []byte("noise"), id)
	f.must(f.Write(ctx, LaneOfTenant(shop), func(t *Txn) error {
		t.Exec("UPDATE tenants SET revision = revision + 1")
		t.revise()
		return nil
	}))
}

func (f *fixture) putEndpoint(by Action, id string, types ...string) (webhook.Endpoint, error) {
	shown, _, err := f.PutEndpoint(ctx, by, id, func(config EndpointConfig) (EndpointConfig, error) {
		config.URL, config.EventTypes, config.ByTenant = "https://shop.example/"+id, types, by.ByTenant
		return config, nil
	})
	return shown, err
}

func TestDamagedEndpointFailsAloneAndLosesNothing(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("good", webhook.EndpointSettings{})
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.damage("endpoints", "ep")
		f.want(len(f.answer(200, f.publish("a")...)), 0)
		f.must(f.SubmitTogether(ctx, []*Submission{f.submission(event("b"))}))
		f.answer(200, f.poll()...)

		list := ok(f.Endpoints(ctx, webhook.Tenant{Env: webhook.Live}, webhook.EndpointFilter{Failing: true}))(f).Data
		f.want([]any{len(list), list[0].ID, list[0].Damaged, list[0].Health.Waiting}, "[1 ep true 2]")
		f.want(webhook.WarningTexts(list[0].Warnings), []string{webhook.DamagedEndpoint})
		f.advance(time.Hour)
		f.finish(f.SoundAlarms)
		f.want(f.notices(), "[chasqui.endpoint.failing ×1]")
		f.want(code(f.RevealSecret(ctx, act, "ep")), apperr.CodeConflict)
		f.want(code(f.putEndpoint(byShop, "ep")), apperr.CodeConflict)
		f.want(apperr.CodeOf(f.DeleteEndpoint(ctx, byShop, "ep")), apperr.CodeConflict)

		mended := ok(f.putEndpoint(act, "ep"))(f)
		f.want([]any{mended.Damaged, mended.Status}, "[false active]")
		f.want(mended.Secret, ok(f.RevealSecret(ctx, act, "ep"))(f).Secret)
		f.want(ids(f.poll()), "[a b]")
	})
}

func TestMendedEndpointGetsOnlyWhatItWants(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{EventTypes: []string{"refund.*"}})
		f.damage("endpoints", "ep")
		f.publish(numbered(StepSize + 1)...)
		refund := event("refund")
		refund.Type = "refund.created"
		f.commit(Round{Submissions: []*Submission{f.submission(refund)}})
		ok(f.putEndpoint(act, "ep", "refund.*"))(f)
		f.want(ids(append(f.poll(), f.publish("unwanted")...)), "[refund]")
	})
}

func TestDamagedEndpointCanBeDeleted(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.damage("endpoints", "ep")
		f.publish("a")
		f.must(f.DeleteEndpoint(ctx, act, "ep"))
		f.damage("endpoints", "ep")
		f.want(f.outcome("a"), "failed endpoint_deleted 0")
	})
}

func TestDamagedSourceIsListedMendedAndDeleted(t *testing.T) {
	onBoth(t, func(f *fixture) {
		before := f.addSource("psp", lookups())
		f.addSource("other", nil)
		f.receive(before, "1", "pay1")
		f.damage("sources", "psp")
		list := ok(f.Sources(ctx, shop, webhook.Paging{}))(f).Data
		f.want([]any{len(list), list[0].Damaged != list[1].Damaged}, "[2 true]")
		_, err := f.FindSource(ctx, "psp")
		f.want(f.wantNamed(err, "the source psp").Next, "")

		mend := func(SourceConfig, time.Time) (SourceConfig, string, error) {
			return before.Config, "", nil
		}
		mended := ok(f.UpdateSource(ctx, act, "psp", mend))(f)
		f.want([]any{mended.Damaged, mended.Reconciliation.OpenPayments}, "[false 1]")
		f.damage("sources", "psp")
		f.must(f.DeleteSource(ctx, act, "psp"))
	})
}
