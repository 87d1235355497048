package cli

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"golang.org/x/sync/errgroup"
)

// keepConnections keeps a connection for each request that can be open. With the usual two, a bulk command would open
// one for nearly every request.
func (s *session) keepConnections(count int) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = count, count
	s.api.HTTP.Transport = transport
}

// manyInParallel is inParallel with a number of calls at a time.
func (s *session) manyInParallel(
	ctx context.Context, atOnce, total int, verb string, work func(i int) error,
) (done int, err error) {
	if atOnce > requestsAtOnce {
		s.keepConnections(atOnce)
	}
	var mu sync.Mutex
	progress := s.progress()
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := 0; i < total && running.Err() == nil; i++ {
		group.Go(func() error {
			select {
			case <-running.Done():
				return nil
			default:
			}
			if err := work(i); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			progress("%d of %d %s", done, total, verb)
			return nil
		})
	}
	if err = group.Wait(); err == nil && done < total {
		err = errors.New("interrupted")
	}
	return done, err
}
