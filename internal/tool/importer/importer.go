// Package importer moves a platform's endpoints into a Chasqui server, from a file or from Svix.
//
// Reading gives a Plan. The server then checks each of its endpoints, and only after that is anything
// stored. Every write is a PUT under a stable name, so a run can be repeated, and it keeps what has been changed since.
package importer

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Options say where endpoints go, and how.
type Options struct {
	API     client.Client
	Tenant  string // the only tenant to import into, or "" for any
	Format  string // for endpoints that name none
	DryRun  bool
	SkipBad bool // import the good endpoints even if there are bad ones
	// Overwrite names what is set as the input has it, although it has been changed on the server.
	Overwrite webhook.Overwrite
	// Each calls work for every index below total, in any order or at once, and stops at an error.
	// The verb says what the work does, for showing progress.
	Each func(ctx context.Context, total int, verb string, work func(i int) error) (done int, err error)
}

// Importer makes one import.
type Importer struct {
	options Options
	key     webhook.Key
	stored  map[Name]webhook.Endpoint // what the server had at the start, with secrets masked
}

// Name identifies an endpoint.
type Name struct {
	Tenant string `json:"tenant"`
	ID     string `json:"id"`
}

// New reads the key's environment, and which endpoints the server has there.
func New(ctx context.Context, options Options) (*Importer, error) {
	if err := options.Overwrite.Validate(); err != nil {
		return nil, err
	}
	im := &Importer{options: options, stored: map[Name]webhook.Endpoint{}}
	var err error
	if im.key, err = call[webhook.Key](ctx, im, http.MethodGet, "/v1/key", nil); err != nil {
		return nil, err
	}
	path := "/v1/endpoints"
	if options.Tenant != "" {
		path = client.Tenant(options.Tenant, "endpoints")
	}
	err = eachStored(ctx, im, path, func(endpoint webhook.Endpoint) {
		im.stored[Name{endpoint.Tenant, endpoint.ID}] = endpoint
	})
	return im, err
}

// eachStored reads one of the Chasqui server's lists to its end.
func eachStored[Item any](ctx context.Context, im *Importer, path string, each func(Item)) error {
	for query := (url.Values{"limit": {strconv.Itoa(webhook.MaxLimit)}}); ; {
		page, err := call[webhook.Page[Item]](ctx, im, http.MethodGet, path+"?"+query.Encode(), nil)
		if err != nil {
			return fmt.Errorf("list the server's %s: %w", path, err)
		}
		for _, item := range page.Data {
			each(item)
		}
		if page.Next == "" {
			return nil
		}
		query.Set("after", page.Next)
	}
}

// call makes a request of the Chasqui server.
func call[Answer any](ctx context.Context, im *Importer, method, path string, body any) (answer Answer, err error) {
	err = patiently(ctx, func() error {
		answer, err = client.Call[Answer](ctx, im.options.API, method, path, body)
		return err
	})
	return answer, err
}
