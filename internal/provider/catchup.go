package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxPage is far above a feed's page of 8 MiB and one event: a page that cannot be read blocks catch-up.
const maxPage = 64 << 20

// catchUp makes one request, fills in the step's page and moves its position.
type catchUp func(*step) error

// step is one call of CatchUp.
type step struct {
	api  *api
	now  time.Time
	at   position
	page webhook.CatchUpPage
	get  func(path string, query url.Values) (answer, error)
	lag  time.Duration // of the provider's clock, once get has been called
}

// position is all the state of catch-up. It is stored, so its JSON must stay readable.
type position struct {
	Provider string    `json:"provider"`
	Start    time.Time `json:"start"`           // the source's creation, by the provider's clock
	Cursor   string    `json:"cursor,omitzero"` // the provider's own

	// For lists that are read by time.
	Read  time.Time `json:"read,omitzero"`  // when the last complete run began
	Swept time.Time `json:"swept,omitzero"` // when the last complete sweep began
	Run   *run      `json:"run,omitzero"`
}

// CatchesUp reports whether the source has a list of events or changes to read.
func (p *Provider) CatchesUp() bool { return p.api != nil && p.kind.catchUp != nil }

// CatchUp takes one step through the provider's list, with one request. The position "" is the
// source's creation. The caller stores the page's position together with its contents, and calls
// again until the page is Complete. Any stored position can be resumed, any number of times.
// Entries may come more than once. An error is the client's own or a *Failure.
func (p *Provider) CatchUp(ctx context.Context, client Doer, stored string, created, now time.Time) (webhook.CatchUpPage, error) {
	if !p.CatchesUp() {
		return webhook.CatchUpPage{}, &Failure{Message: "the source has no list to catch up with"}
	}
	s := &step{api: p.api, now: now.UTC()}
	s.get = func(path string, query url.Values) (answer, error) {
		got, err := p.api.get(ctx, client, path+"?"+query.Encode(), maxPage)
		s.lag = got.lag(now)
		if run := s.at.Run; run != nil && run.Began.IsZero() {
			run.Began = s.now.Add(-s.lag)
		}
		return got, err
	}
	// Starting again is safe, since entries are deduplicated; refusing a position would stop the source for good.
	first := json.Unmarshal([]byte(stored), &s.at) != nil || s.at.Provider != p.kind.name
	if first {
		s.at = position{Provider: p.kind.name, Start: created.UTC()}
	}
	if err := p.kind.catchUp(s); err != nil {
		return webhook.CatchUpPage{}, err
	}
	if first && s.lag > 0 {
		// By the provider's slow clock, the source's first events are older than the source.
		s.at, s.page = position{Provider: p.kind.name, Start: s.at.Start.Add(-min(s.lag, tolerance))}, webhook.CatchUpPage{}
	}
	next, err := json.Marshal(s.at)
	if err != nil {
		return webhook.CatchUpPage{}, &Failure{Message: fmt.Sprint("the position cannot be stored: ", err)}
	}
	s.page.Position = string(next)
	return s.page, nil
}

// follow moves to the provider's next page. A list that stands still is a failure, or its reader would spin.
func (s *step) follow(from answer, cursor string) error {
	if cursor == "" || cursor == s.at.Cursor {
		return from.failure("the provider's list says that there is more, but does not move on")
	}
	s.at.Cursor = cursor
	return nil
}
