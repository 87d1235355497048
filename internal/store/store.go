// Package store keeps all of Chasqui's state, in transactions that are named for their intent.
//
// Tenants are spread over lanes, and a writer locks the lanes that it changes. So the code of a
// transaction reads, decides in Go and writes as if it were alone, on both engines.
package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// txTimeout bounds a transaction, from the wait for its locks to its commit.
const txTimeout = 10 * time.Second

// Options configure a Store. The zero value serves for managing keys.
type Options struct {
	Defaults webhook.Defaults
	// FailingAfter is how long a source's requests must fail before the operator is told.
	FailingAfter time.Duration
	// Now replaces the database's clock, in tests.
	Now func() time.Time
	// Observe is told of each committed event and attempt.
	Observe func(Observation)
}

// Store is an open database.
type Store struct {
	db      database.DB
	options Options
	vault   *vault.Vault

	// A gate is a lock within this process on some lanes and their caches. Waiters pass in order.
	gates []chan struct{}
	lanes [laneCount]lane

	tallies     tallies
	onQueueDue  func([]Due)
	onSourceDue func(Stamp)
}

// Open opens a SQLite file or a PostgreSQL URL and migrates it.
func Open(ctx context.Context, location string, options Options) (*Store, error) {
	db, err := database.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	options.FailingAfter = cmp.Or(options.FailingAfter, webhook.DefaultFailingAfter.Std())
	s := &Store{db: db, options: options, onQueueDue: func([]Due) {}, onSourceDue: func(Stamp) {}}
	writers := 1
	if db.Shared() {
		writers = min(max(runtime.GOMAXPROCS(0)/2, 1), laneCount/2)
	}
	for range writers {
		s.gates = append(s.gates, make(chan struct{}, 1))
	}
	for i := range s.lanes {
		s.lanes[i].forget()
	}
	return s, nil
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// Shared reports whether other nodes can be using the database.
func (s *Store) Shared() bool { return s.db.Shared() }

// Listen calls heard whenever another node has left work to do, until ctx ends or the connection fails.
func (s *Store) Listen(ctx context.Context, heard func()) error { return s.db.Listen(ctx, heard) }

// Ping checks that the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.read(ctx, func(r *reader) error {
		r.Exec("SELECT last_stamp FROM lanes WHERE lane = 0")
		return nil
	})
}

// Writers is how many rounds can be committed at once.
func (s *Store) Writers() int { return len(s.gates) }

// WriterOf says which of the writers a row's changes belong to.
func (s *Store) WriterOf(ref Stamp) int { return ref.lane() % len(s.gates) }

// WriterOfTenant says which of the writers a tenant's changes belong to.
func (s *Store) WriterOfTenant(tenant webhook.Tenant) int { return s.WriterOf(homeOf(tenant)) }

// HasMasterKey reports whether a master key has been used with this database.
func (s *Store) HasMasterKey(ctx context.Context) (bool, error) {
	var count int
	err := s.read(ctx, func(r *reader) error {
		r.Query(database.Into(&count), "SELECT COUNT(*) FROM master_key")
		return nil
	})
	return count > 0, err
}

// Unlock lets the store read and write secrets. The first key used with a database is its key for good.
func (s *Store) Unlock(ctx context.Context, v *vault.Vault) error {
	const label = "master key"
	return s.write(ctx, allLanes, func(t *txn) error {
		var proof []byte
		t.Query(database.Into(&proof), "SELECT proof FROM master_key")
		if err := t.Flush(); err != nil {
			return err
		}
		if proof == nil {
			t.Exec("INSERT INTO master_key (proof) VALUES ($1)", v.Seal(label, nil))
		} else if _, err := v.Open(label, proof); err != nil {
			return errors.New("wrong master key: this database's secrets are encrypted under another one")
		}
		s.vault = v
		return nil
	})
}

func seal[T any](s *Store, ref Stamp, config T) ([]byte, error) {
	text, err := json.Marshal(config)
	return s.vault.Seal(sealLabel(ref), text), err
}

func unseal[T any](s *Store, ref Stamp, sealed []byte, config *T) error {
	text, err := s.vault.Open(sealLabel(ref), sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, config)
}

func sealLabel(ref Stamp) string { return fmt.Sprint("config ", int64(ref)) }

func notFound(kind, id string) error {
	return webhook.Errorf(webhook.CodeNotFound, "there is no %s %.140q here; check the id, the tenant and the key's environment", kind, id)
}
