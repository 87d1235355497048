package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// Certificate is what the nodes share about the server's certificate from one authority. Package certificate gives it
// meaning. It is stored as sealed JSON, so no field's name can change.
type Certificate struct {
	Revision int64 `json:"-"` // 0 until one has been stored

	AccountKey []byte    `json:"account_key,omitzero"` // PKCS #8
	PEM        []byte    `json:"pem,omitzero"`         // the chain and its key
	IssuedAt   time.Time `json:"issued_at,omitzero"`
	// Challenge is the token that the authority is about to ask any of the nodes for.
	Challenge string `json:"challenge,omitzero"`

	// No node orders for Pause after TriedAt. That is the lease of an order in progress, or the wait after a failure.
	TriedAt     time.Time     `json:"tried_at,omitzero"`
	Pause       time.Duration `json:"pause,omitzero"`
	Failures    int           `json:"failures,omitzero"` // in a row
	Failure     string        `json:"failure,omitzero"`
	RateLimited bool          `json:"rate_limited,omitzero"`
}

func certificateLabel(name string) string { return "certificate " + name }

// Certificate returns the record of that name, and the time that all nodes agree on. One that is damaged comes back
// empty, so that a new certificate takes its place.
func (s *Store) Certificate(ctx context.Context, name string) (stored Certificate, now time.Time, err error) {
	var sealed []byte
	err = s.Read(ctx, func(r *Reader) error {
		clock, err := r.readClock()
		if now = clock.Now; err != nil {
			return err
		}
		return r.Query(database.Into(&stored.Revision, &sealed),
			"SELECT revision, sealed FROM server_certificates WHERE name = $1", name)
	})
	if err != nil || stored.Revision == 0 {
		return stored, now, err
	}
	text, err := open(s.vault, certificateLabel(name), sealed)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil && apperr.CodeOf(err) != apperr.CodeUnavailable {
		s.options.Log.Warn("the stored certificate is damaged, and will be replaced", "error", err)
		return Certificate{Revision: stored.Revision}, now, nil
	}
	return stored, now, err
}

// SwapCertificate stores a record and advances its revision, unless another node has stored one since it was read.
func (s *Store) SwapCertificate(ctx context.Context, name string, changed *Certificate) (saved bool, err error) {
	text, err := json.Marshal(changed)
	if err != nil {
		return false, err
	}
	var revision int64
	// The lane keeps a change of keys from passing between the choice of the data key and the commit.
	err = s.Write(ctx, operatorLane, func(t *Txn) error {
		if err := t.takeNewestKeys(); err != nil {
			return err
		}
		return t.Query(database.Into(&revision), `INSERT INTO server_certificates (name, revision, sealed)
			VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET revision = excluded.revision, sealed = excluded.sealed
			WHERE server_certificates.revision = excluded.revision - 1 RETURNING revision`,
			name, changed.Revision+1, s.vault.Seal(certificateLabel(name), text))
	})
	if saved = err == nil && revision != 0; saved {
		changed.Revision = revision
	}
	return saved, err
}

// resealCertificates puts the certificates under the data key that seals now. A damaged one is left for the next order
// to replace.
func (t *Txn) resealCertificates() error {
	if err := t.takeNewestKeys(); err != nil {
		return err
	}
	var resealed database.Args
	err := t.Query(func(row database.Row) error {
		var name string
		var sealed []byte
		if err := row.Scan(&name, &sealed); err != nil {
			return err
		}
		if text, err := t.store.vault.Open(certificateLabel(name), sealed); err == nil {
			resealed.Add(name, t.store.vault.Seal(certificateLabel(name), text))
		}
		return nil
	}, "SELECT name, sealed FROM server_certificates WHERE name > ''")
	t.ExecEach("UPDATE server_certificates SET sealed = $2 WHERE name = $1", resealed)
	return err
}
