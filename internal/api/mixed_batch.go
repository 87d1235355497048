package api

import (
	"net/http"
	"reflect"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/tracing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func mixedBatchRoute() route {
	return route{
		pattern: "POST /v1/events/batch", id: "publishMixedBatch", summary: "Publish up to 1000 events of any tenants, all or none",
		status: http.StatusAccepted, query: reflect.TypeFor[none](), body: reflect.TypeFor[webhook.MixedBatch](), answer: reflect.TypeFor[receipts](),
		serve: (*api).publishMixedBatch,
	}
}

func (a *api) publishMixedBatch(w http.ResponseWriter, r *http.Request) error {
	caller, err := a.Service.Authenticate(r.Context(), bearerToken(r))
	if err != nil {
		return err
	}
	owner, held := caller.Owner(service.AllTenants), a.events.hold(w, r)
	defer held.release()
	list, err := caller.PublishMixed(tracing.WithParent(r.Context(), r.Header), func() (batch webhook.MixedBatch, err error) {
		text, err := held.read(owner)
		if err == nil {
			err = decodeBody(text, &batch)
		}
		for i := 0; err == nil && i < len(batch.Events); i++ {
			err = nameByRepeatKey(r, &batch.Events[i].Publication, i)
		}
		return batch, err
	})
	if err != nil {
		return err
	}
	held.release()
	return writeAnswer(w, a.reply(owner), http.StatusAccepted, receipts{list})
}
