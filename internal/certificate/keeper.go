package certificate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/crypto/acme"

	"github.com/chasqui-hooks/chasqui/internal/store"
)

// DefaultDirectory is that of Let's Encrypt.
const DefaultDirectory = acme.LetsEncryptURL

const (
	orderTimeout = 2 * time.Minute
	orderLease   = orderTimeout + 30*time.Second
	saveTimeout  = 5 * time.Second

	// The pause after a failure doubles from firstPause, which keeps within five failed validations an hour.
	firstPause, longestPause = 2 * time.Minute, time.Hour
	// pauseAfterStart shortens the pause for a node that has just started, since its operator has probably mended the
	// cause. It is not zero, or a node that keeps crashing would hammer the authority.
	pauseAfterStart = 15 * time.Minute
)

var errOvertaken = errors.New("another node has taken over the order")

// Keeper gets the certificate of a domain from an ACME authority, and renews it. All that it knows is in the database,
// so one node orders, any node answers the authority's challenge, and all serve the result.
//
// It uses package acme and not autocert, which has no lock among nodes and does not tell of a failed renewal.
type Keeper struct {
	Current
	Domain, Directory string
	// OverTLS proves the domain on the port of HTTPS, by tls-alpn-01. Otherwise http-01 does on that of HTTP.
	OverTLS   bool
	Store     *store.Store
	Client    *http.Client
	UserAgent string
	Log       *slog.Logger

	served   []byte // the PEM of the certificate that is being served
	unsaved  []byte // the PEM of one that has been issued, and that the database has not taken yet
	hasTried bool
}

func (k *Keeper) name() string { return k.Domain + " " + k.Directory }

// Refresh serves the stored certificate, and orders another if one is due. A node that cannot be reached for the
// challenge must not order, since each failure counts against the authority's limits. It is for one goroutine.
func (k *Keeper) Refresh(ctx context.Context, mayOrder bool) {
	const failure = "the certificate cannot be read from the database or stored there"
	if err := k.refresh(ctx, mayOrder); err != nil && ctx.Err() == nil && k.setFailure(failure) {
		k.Log.Error(failure, "error", err)
	}
}

func (k *Keeper) refresh(ctx context.Context, mayOrder bool) error {
	record, now, err := k.Store.Certificate(ctx, k.name())
	if err != nil {
		return err
	}
	if k.unsaved != nil {
		return k.saveIssued(ctx, record, now)
	}
	k.serve(record.PEM)
	k.setFailure(record.Failure)
	if !mayOrder || !k.isDue(record, now) {
		return nil
	}
	if record.AccountKey == nil {
		if _, record.AccountKey, err = newKey(); err != nil {
			return err
		}
	}
	record.TriedAt, record.Pause = now, orderLease
	if leased, err := k.Store.SwapCertificate(ctx, k.name(), &record); !leased {
		return err
	}
	k.hasTried = true
	k.Log.Info("ordering a certificate, which accepts the authority's terms", "domain", k.Domain,
		"authority", k.Directory)
	issued, failure := k.order(ctx, &record)

	// The outcome is stored even if the node is stopping, so that a certificate is not ordered twice.
	isStopping := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	switch {
	case failure == nil:
		k.unsaved = issued
		k.serve(issued)
		return k.saveIssued(ctx, record, now)
	case isStopping:
		record.Challenge, record.Pause = "", orderLease/10
	default:
		// The pause counts from the failure, or an order that has timed out would have used it up.
		if _, failedAt, err := k.Store.Certificate(ctx, k.name()); err == nil {
			record.TriedAt = failedAt
		}
		k.noteFailure(&record, failure)
	}
	_, err = k.Store.SwapCertificate(ctx, k.name(), &record)
	return err
}

// isDue reports whether to order now. It takes the distance between times in either direction, so that a record
// written while the clock was far ahead does not put off the renewal.
func (k *Keeper) isDue(record store.Certificate, now time.Time) bool {
	pause := record.Pause
	if !k.hasTried && !record.RateLimited {
		pause = min(pause, pauseAfterStart)
	}
	if now.Sub(record.TriedAt).Abs() < pause {
		return false
	}
	pair := k.pair.Load()
	if pair == nil || !bytes.Equal(record.PEM, k.served) {
		return true
	}
	// While the clock is ahead every new certificate looks old, so its age since it was ordered must count too.
	third := lifeOf(pair) / 3
	return pair.Leaf.NotAfter.Sub(now) < third && now.Sub(record.IssuedAt).Abs() >= third/2
}

func (k *Keeper) serve(text []byte) {
	if text == nil || bytes.Equal(text, k.served) {
		return
	}
	if pair, err := parsePair(text, text); err == nil {
		k.served = text
		k.pair.Store(pair)
		k.Log.Info("serving a certificate", "domain", k.Domain, "expires", pair.Leaf.NotAfter)
	}
}

func (k *Keeper) saveIssued(ctx context.Context, record store.Certificate, now time.Time) error {
	saved, err := k.Store.SwapCertificate(ctx, k.name(), &store.Certificate{
		Revision: record.Revision, AccountKey: record.AccountKey, PEM: k.unsaved, IssuedAt: now,
	})
	if saved {
		k.unsaved = nil
		k.setFailure("")
	}
	return err
}

func (k *Keeper) noteFailure(record *store.Certificate, failure error) {
	record.Pause = min(firstPause<<min(record.Failures, 8), longestPause)
	asked, isLimited := acme.RateLimit(refusalIn(failure))
	if isLimited {
		record.Pause = max(record.Pause, min(cmp.Or(asked, longestPause), 7*24*time.Hour))
	}
	record.Challenge, record.RateLimited = "", isLimited
	record.Failures++
	record.Failure = k.explain(failure) + "; the next try is at " +
		record.TriedAt.Add(record.Pause).UTC().Format(time.RFC3339)
	k.setFailure(record.Failure)
	k.Log.Error("no certificate was issued", "domain", k.Domain, "cause", record.Failure)
}
