package bench

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	anyPort      = "127.0.0.1:0"
	setUpWorkers = 8
)

// rig is all that stands around the servers.
type rig struct {
	Options
	nodes  []*child
	api    client.Client // of the first node
	secret string        // of every source
	key    []byte        // inside secret

	routes    []*route // publishing, receiving and perhaps the outbox
	inserters []inserter

	sink       *sink
	issuer     *issuer      // nil without HTTPS
	background *http.Server // the hung endpoints and the provider
	lookups    atomic.Int64

	db  database.DB // the nodes' own, which is only read
	cpu cpuMeter
}

func (r *rig) announce(format string, args ...any) { fmt.Fprintf(r.Progress, format+"\n", args...) }

func tenantName(i int) string { return fmt.Sprint("merchant-", i) }

func (r *rig) setUp(ctx context.Context, db string) (err error) {
	if r.db, err = database.Open(ctx, db); err != nil {
		return err
	}
	if r.cpu, err = newCPUMeter(ctx, r.nodes, r.db); err != nil {
		return fmt.Errorf("look for PostgreSQL's processes: %w", err)
	}
	r.api, r.secret = r.nodes[0].api, signing.NewSecret()
	if r.key, err = signing.SecretKey(r.secret); err != nil {
		return err
	}
	hosts, err := r.openHosts()
	if err != nil {
		return err
	}
	r.routes = []*route{{request: r.publication}, {request: r.providerWebhook}}
	if r.Outbox {
		if err := r.connectApplication(ctx); err != nil {
			return err
		}
		r.routes = append(r.routes, &route{request: r.outboxRow, inserters: r.inserters})
	}
	r.announce("creating %d tenants", r.Tenants)
	err = forEach(ctx, r.Tenants, func(ctx context.Context, i int) error {
		var source webhook.NewSource
		source.ID, source.Provider, source.Secret = tenantName(i), "standard", r.secret
		if r.Payments {
			source.PaymentIDField = webhook.FieldPaths{"id"}
		}
		if _, err := client.Call[webhook.Source](ctx, r.api, http.MethodPost, client.Tenant(tenantName(i), "sources"),
			source); err != nil {
			return err
		}
		return r.addEndpoint(ctx, tenantName(i), hosts[i%len(hosts)])
	})
	if err != nil {
		return fmt.Errorf("create the tenants: %w", err)
	}
	return r.startBackground(ctx)
}

// openHosts starts the sink, and returns its URLs: one for each tenant with HTTPS, and otherwise one for all.
func (r *rig) openHosts() (urls []string, err error) {
	r.sink = newSink(r.Delay.Std(), r.HangUp)
	if !r.HTTPS {
		listener, err := net.Listen("tcp", anyPort)
		if err != nil {
			return nil, err
		}
		return []string{"http://" + r.sink.accept(listener)}, nil
	}
	for i := range r.Tenants {
		listener, err := r.issuer.listen(tenantName(i))
		if err != nil {
			return nil, fmt.Errorf("open host %d of %d; use fewer --tenants, or raise ulimit -n: %w",
				i+1, r.Tenants, err)
		}
		urls = append(urls, "https://"+r.sink.accept(listener))
	}
	return urls, nil
}

func (r *rig) addEndpoint(ctx context.Context, tenant, url string) error {
	var endpoint webhook.NewEndpoint
	endpoint.URL = url
	_, err := client.Call[webhook.Endpoint](ctx, r.api, http.MethodPost, client.Tenant(tenant, "endpoints"), endpoint)
	return err
}

func (r *rig) urls() (urls []string) {
	for _, node := range r.nodes {
		urls = append(urls, node.api.URL)
	}
	return urls
}

func (r *rig) close() {
	for _, i := range r.inserters {
		_ = i.conn.Close(context.Background())
	}
	if r.db != nil {
		_ = r.db.Close()
	}
	if r.sink != nil {
		r.sink.close()
	}
	if r.background != nil {
		_ = r.background.Close()
	}
}

// forEach does count steps of the set-up, a few at a time, up to the first error.
func forEach(ctx context.Context, count int, step func(ctx context.Context, i int) error) error {
	group, stepCtx := errgroup.WithContext(ctx)
	group.SetLimit(setUpWorkers)
	for i := 0; i < count && stepCtx.Err() == nil; i++ {
		group.Go(func() error { return step(stepCtx, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
