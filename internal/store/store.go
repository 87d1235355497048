// Package store has all of Chasqui's SQL. A transaction locks some lanes, loads what the rules of packages
// delivery and payment need, lets them decide, and writes their changes.
//
// Tenants are spread over 16 lanes, and every row belongs to its tenant's. Whoever holds a lane is
// alone in it, on either engine and on any number of nodes, so the code of a transaction needs no other lock.
//
// The machinery is in txn.go, lanes.go, round.go and jobs.go. Every other file begins with the noun whose reads,
// writes and job steps it has. Begin with Commit in round.go, which is the path of every event and every attempt.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/database/schema"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// StepSize bounds the rows that one transaction changes on behalf of long work.
const StepSize = 500

// Options configure a Store. The zero value serves for managing keys.
type Options struct {
	Defaults webhook.Defaults
	// FailingAfter is how long a source's requests or an endpoint's attempts must fail before the operator is told.
	FailingAfter time.Duration
	// EncryptEvents seals the bodies, states and answers that are stored from now on.
	EncryptEvents bool
	// Observe is told of each committed event and attempt.
	Observe func(Observation)
	Log     *slog.Logger

	// The rest replace the real world in tests.

	// Now stands for the database's clock. Unless Steady is set too, moving it is never taken for a jump,
	// so a test can skip a day.
	Now func() time.Time
	// Steady stands for the node's monotonic clock.
	Steady func() time.Time
	// TxTimeout stands for txTimeout, which a starved machine can pass with a transaction of an ordinary size.
	TxTimeout time.Duration
	// Random returns a number in [0, 1).
	Random func() float64
	// NewID returns an id for an event that has none.
	NewID func(prefix string) string
}

// Store is an open database whose schema is up to date.
type Store struct {
	db      database.DB
	options Options
	clock   clockWatch

	vault    *vault.Vault
	lacksKey atomic.Bool // a data key is in use that this node cannot unwrap

	locks locks
	lanes [stamp.Lanes]lane
	node  int64 // 0 unless the process can own lanes
	// These keep reading and writing transactions off each other's connections.
	readers, writers chan struct{}
	lists            *fair.Pool // the reading connections that slow queries can take
	// longestWindow is the most attempts that one step of a search of the log reads.
	longestWindow int

	queuesFloor, leasesFloor pollFloor

	crampedSince atomic.Int64 // when this node first found the database full or refusing writes, or 0

	formats        formatCache
	tallies        tallies
	keyUses        keyUses
	recentProblems recentProblems
	feeds          feedWaits
	ahead          readAhead
	onQueueDue     func([]Due)
	onSourceDue    func(stamp.Stamp)
}

// New returns the store of a database that has been migrated.
func New(db database.DB, options Options) *Store {
	s := &Store{
		db: db, readers: make(chan struct{}, db.Connections()), onQueueDue: func([]Due) {},
		onSourceDue: func(stamp.Stamp) {},
	}
	s.clock.trusting = options.Now != nil && options.Steady == nil
	s.options, s.formats.decoded = options.withDefaults(), map[formatKey]decodedFormat{}
	s.locks, s.writers = newLocks(db.Shared()), make(chan struct{}, db.Writers())
	s.lists, s.longestWindow = fair.NewPool(int64(max(db.Connections()-spareConnections, 1))), longestWindow
	s.ahead.leastSize = largeDatabase
	s.feeds.byTenant = map[webhook.Tenant][]*FeedWait{}
	s.feeds.joined, s.feeds.ended = make(chan struct{}, 1), make(chan struct{})
	for i := range s.lanes {
		s.lanes[i].forget()
	}
	return s
}

func (o Options) withDefaults() Options {
	o.FailingAfter, o.Log = cmp.Or(o.FailingAfter, webhook.DefaultFailingAfter.Std()), cmp.Or(o.Log, slog.Default())
	o.TxTimeout = cmp.Or(o.TxTimeout, txTimeout)
	if o.Steady == nil {
		o.Steady = time.Now
	}
	if o.Random == nil {
		o.Random = rand.Float64
	}
	if o.NewID == nil {
		o.NewID = webhook.NewID
	}
	return o
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// Defaults returns the server's values for what an endpoint leaves unset.
func (s *Store) Defaults() webhook.Defaults { return s.options.Defaults }

// FailingAfter is how long something must be wrong before it is a problem.
func (s *Store) FailingAfter() time.Duration { return s.options.FailingAfter }

// Shared reports whether other nodes can be using the database.
func (s *Store) Shared() bool { return s.db.Shared() }

// Listen calls heard whenever another node has left work to do, until ctx ends or the connection fails.
func (s *Store) Listen(ctx context.Context, heard func()) error { return s.db.Listen(ctx, heard) }

// Ping checks that the database takes writes, that no newer version has migrated it, and that this node has its keys.
func (s *Store) Ping(ctx context.Context) error {
	return s.Read(ctx, (*Reader).checkCanStore)
}

func (r *Reader) checkCanStore() error {
	if r.store.lacksKey.Load() {
		return errLacksKey
	}
	return cmp.Or(r.checkSchema(), r.CheckWritable())
}

func (r *Reader) checkSchema() error {
	var version int
	err := r.Query(database.Into(&version), "SELECT schema_version FROM lanes WHERE lane = 0"+newest)
	return cmp.Or(err, checkSchema(version))
}

// Writers is how many rounds can be committed at once.
func (s *Store) Writers() int {
	return max(min(runtime.GOMAXPROCS(0)/2, cap(s.writers), stamp.Lanes/2), 1)
}

// notFound is the error for something that a caller has named and that its tenant does not have.
func notFound(kind, id string) error {
	return apperr.Errorf(apperr.CodeNotFound,
		"there is no %s %.140q here; check the id, the tenant and the key's environment", apperr.Term(kind), id)
}

// spareConnections is how many reading connections lists cannot take, so that slow lists never hold up
// the check of a key or the search for due work.
const spareConnections = 2

// list runs queries that can take long. However many are waiting, they leave connections for read,
// and those of the context's owner leave some for other owners.
func (s *Store) list(ctx context.Context, body func(*Reader) error) error {
	if r := joinedReader(ctx); r != nil {
		return body(r)
	}
	waiting, cancel := context.WithTimeout(ctx, s.options.TxTimeout)
	defer cancel()
	connection, err := s.lists.Take(waiting, fair.OwnerOf(ctx), 1)
	if err != nil {
		return &apperr.Error{
			Code: apperr.CodeUnavailable, Message: "the database is too busy; try again shortly", Cause: err,
		}
	}
	defer connection.Release()
	return s.Read(ctx, body)
}

// Open opens a SQLite file or a PostgreSQL URL and migrates it. Servers of an older version then refuse all work,
// so it is only for a command that is meant to upgrade.
func Open(ctx context.Context, location string, options Options) (*Store, error) {
	log := cmp.Or(options.Log, slog.Default())
	return openIf(ctx, location, options, func(db database.DB) error { return schema.Upgrade(ctx, db, log) })
}

// OpenCurrent opens a database that has this version's schema, and refuses any other without changing it.
func OpenCurrent(ctx context.Context, location string) (*Store, error) {
	return openIf(ctx, location, Options{}, func(db database.DB) error {
		version, err := schema.Stored(ctx, db)
		if err != nil {
			return err
		}
		return checkCurrent(version)
	})
}

// OpenOrCreate is OpenCurrent that also makes the tables of a new database, and reports whether it has.
func OpenOrCreate(ctx context.Context, location string) (s *Store, created bool, err error) {
	s, err = openIf(ctx, location, Options{}, func(db database.DB) error {
		switch version, err := schema.Stored(ctx, db); {
		case err != nil:
			return err
		case version > 0:
			return checkCurrent(version)
		}
		created = true
		return schema.Migrate(ctx, db)
	})
	return s, created && err == nil, err
}

func checkCurrent(version int) error {
	switch version {
	case schema.Version:
		return nil
	case 0:
		return errors.New("the database has no tables of Chasqui; give the one that the server has as --db")
	}
	return fmt.Errorf(
		"the database is from an older version of Chasqui (schema %d; this one needs %d), and is unchanged: "+
			"run this command with that version, or upgrade first with `chasqui db migrate` or `chasqui serve`, "+
			"after which older servers refuse work", version, schema.Version)
}

func openIf(ctx context.Context, location string, options Options, prepare func(database.DB) error) (*Store, error) {
	db, err := database.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	if err := prepare(db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return New(db, options), nil
}

// Space says whether the database's disk is full, or nearly so.
func (s *Store) Space(ctx context.Context) (space database.Space, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		space, err = database.SpaceOf(r.Tx)
		return err
	})
	return space, err
}
