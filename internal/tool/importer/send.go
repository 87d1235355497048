package importer

import (
	"context"
	"fmt"
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/api"
	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// batchBytes leaves room in a request's body for what surrounds its endpoints.
const batchBytes = api.MaxSettings - 64

// A pass sends endpoints to the server, to be checked or stored.
type pass struct {
	verb, query string
	settings    func(*entry) webhook.EndpointImport
	inOrder     bool // A batch waits for the one before it.
	// took is told each endpoint's outcome or error, from several goroutines. An error that it returns ends the pass.
	took func(*entry, webhook.ImportSummary, error) error
}

// send makes a pass over some entries, in batches.
func (im *Importer) send(ctx context.Context, entries []*entry, p pass) error {
	requests := make([]webhook.NamedImport, len(entries))
	var starts []int // of the batches
	size := 0
	for i, e := range entries {
		requests[i] = webhook.NamedImport{Tenant: e.Tenant, ID: e.ID, EndpointImport: p.settings(e)}
		requests[i].Overwrite = im.options.Overwrite
		own := len(asJSON(requests[i])) + len(",")
		if size += own; i == 0 || size > batchBytes || i-starts[len(starts)-1] == webhook.MaxImportBatch {
			starts, size = append(starts, i), own
		}
	}
	starts = append(starts, len(entries))
	each := im.options.Each
	if p.inOrder {
		each = oneByOne
	}
	_, err := each(ctx, len(starts)-1, "batches of endpoints "+p.verb, func(i int) error {
		from, to := starts[i], starts[i+1]
		return im.sendBatch(ctx, entries[from:to], requests[from:to], p)
	})
	return err
}

// oneByOne is Options.Each for things that a list shows in the order in which they were stored.
func oneByOne(_ context.Context, total int, _ string, work func(i int) error) (done int, _ error) {
	for ; done < total; done++ {
		if err := work(done); err != nil {
			return done, err
		}
	}
	return done, nil
}

// sendBatch sends by itself each endpoint for which the batch has no outcome, so that an error is about one row. That
// goes for all if the batch is refused, as it is for a tenant's key or by a server with a low limit on bodies.
func (im *Importer) sendBatch(ctx context.Context, entries []*entry, requests []webhook.NamedImport, p pass) error {
	batch, err := call[webhook.ImportedBatch](ctx, im, http.MethodPut, "/v1/endpoints/import"+p.query,
		webhook.ImportBatch{Endpoints: requests})
	if err != nil && !isAboutTheInput(err) {
		return fmt.Errorf("the batch that begins with %s: %w", entries[0].place, err)
	}
	var left []int
	for i, e := range entries {
		if i >= len(batch.Data) || batch.Data[i].Imported == nil {
			left = append(left, i)
		} else if err := p.took(e, *batch.Data[i].Imported, nil); err != nil {
			return err
		}
	}
	for _, i := range left {
		e := entries[i]
		outcome, err := call[webhook.ImportSummary](ctx, im, http.MethodPut,
			client.Tenant(e.Tenant, "endpoints", e.ID, "import")+p.query, requests[i].EndpointImport)
		if err := p.took(e, outcome, err); err != nil {
			return err
		}
	}
	return nil
}
