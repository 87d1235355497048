// Package demo tells a short story on a real server, with a pretend shop and provider on loopback.
// It reports only what it reads from the server's API or sees arrive, and fails if that is not the story.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	tenant    = "bakery"
	anyPort   = "127.0.0.1:0"
	beat      = 400 * time.Millisecond // a pause for the reader
	pollEvery = 15 * time.Millisecond
	timeLimit = time.Minute
)

// Run tells the story on out. It leaves no file behind, also when ctx ends early.
func Run(ctx context.Context, out io.Writer) error {
	// A closed terminal or pipe would otherwise end the process before it had cleaned up.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	dir, err := os.MkdirTemp("", "chasqui-demo-")
	if err != nil {
		return fmt.Errorf("make a directory for the demo's database: %w", err)
	}
	err = perform(ctx, out, filepath.Join(dir, "chasqui.db"))
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the demo was interrupted: %w", ctx.Err())
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// shortSchedule has as many attempts as the default one, within three seconds.
func shortSchedule() webhook.Schedule {
	gaps := make(webhook.Schedule, len(webhook.DefaultSchedule))
	for i := range gaps {
		gaps[i] = webhook.Duration(250*time.Millisecond + time.Duration(i)*50*time.Millisecond)
	}
	return gaps
}

func perform(ctx context.Context, out io.Writer, db string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	s := &story{narrator: narrator{out: out, began: time.Now()}}
	if s.shop, err = openShop(); err != nil {
		return err
	}
	defer s.shop.Close()
	if s.provider, err = openProvider(); err != nil {
		return err
	}
	defer s.provider.Close()

	config := server.Config{Listen: anyPort, DB: db, Schedule: shortSchedule()}
	config.Policy.Allowed = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	node, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Stop()) }()
	act := ledger.Act{Actor: webhook.Actor{ID: "demo", Name: "demo"}, Tenant: webhook.Tenant{Env: webhook.Test}}
	key, err := node.Store.CreateKey(ctx, act, webhook.NewKey{Name: "support"})
	if err != nil {
		return err
	}
	s.api = client.Client{URL: node.URL, Key: key.Token, HTTP: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	return s.tell(ctx)
}
