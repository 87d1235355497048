// Package stamp holds the number that identifies a stored row and puts it in order.
package stamp

import (
	"hash/fnv"
	"strconv"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Stamp identifies a row. From its high bits to its low ones it holds the environment, a count of
// microseconds and the lane.
//
// A stamp is drawn while its lane is locked, so within a tenant the order of stamps is the order of
// commits, which the feed relies on. The count follows the clock but never falls: after the clock
// has stepped back, stamps run ahead of it. Each row that has a time therefore stores by how much,
// in its column "ahead", and the row's time is that of its stamp minus that column.
type Stamp int64

const (
	laneBits = 4
	// Lanes is how many lanes the tenants are spread over. It is part of every stored stamp.
	Lanes     = 1 << laneBits
	liveBit   = 1 << 61
	maxMicros = liveBit>>laneBits - 1
)

// Environments lists both environments.
var Environments = []webhook.Environment{webhook.Test, webhook.Live}

// At returns the lowest stamp of a moment, which is given in Unix microseconds.
func At(env webhook.Environment, micros int64) Stamp {
	stamp := Stamp(min(max(micros, 0), maxMicros) << laneBits)
	if env == webhook.Live {
		stamp |= liveBit
	}
	return stamp
}

// Home returns a stamp that has a tenant's environment and lane, and no time. The lane comes from a hash of the
// tenant's id. That hash must never change, because the lane is part of every stored stamp.
func Home(tenant webhook.Tenant) Stamp {
	hash := fnv.New32a()
	hash.Write([]byte(tenant.ID))
	sum := hash.Sum32()
	return At(tenant.Env, 0) | Stamp((sum^sum>>16)%Lanes)
}

// Lane is the number of the lane that must be locked to change the row.
func (s Stamp) Lane() int { return int(s & (Lanes - 1)) }

// Env is the row's environment.
func (s Stamp) Env() webhook.Environment {
	if s&liveBit != 0 {
		return webhook.Live
	}
	return webhook.Test
}

// Micros is the stamp's count of microseconds.
func (s Stamp) Micros() int64 { return int64(s&^liveBit) >> laneBits }

// Time reads the stamp's count of microseconds as a time. To get the time at which a row was made, first subtract the
// row's column "ahead" from the stamp, as Timed.Time does.
func (s Stamp) Time() webhook.Time { return webhook.Time(time.UnixMicro(s.Micros()).UTC()) }

// Cursor writes the stamp for a list's "next".
func (s Stamp) Cursor() string { return strconv.FormatInt(int64(s), 36) }

// ParseCursor is the inverse of Cursor.
func ParseCursor(env webhook.Environment, cursor string) (Stamp, error) {
	number, err := strconv.ParseUint(cursor, 36, 62)
	if err != nil || Stamp(number).Env() != env {
		return 0, BadCursor()
	}
	return Stamp(number), nil
}

// BadCursor refuses an "after" that no page of the list has given, whatever form the list's cursors have.
func BadCursor() error {
	return apperr.Invalid("after", "is not a cursor of this list; use the next of an earlier answer")
}

// Span is the stamps from Low up to, but not including, High.
type Span struct{ Low, High Stamp }

// Between returns the stamps of an environment between two times, either of which can be zero.
func Between(env webhook.Environment, since, until webhook.Time) Span {
	s := Span{At(env, since.Std().UnixMicro()), At(env, maxMicros)}
	if !until.IsZero() {
		s.High = At(env, until.Std().UnixMicro())
	}
	return s
}

// All returns every stamp of an environment.
func All(env webhook.Environment) Span { return Between(env, webhook.Time{}, webhook.Time{}) }

// Holds reports whether a stamp is in the span.
func (s Span) Holds(stamp Stamp) bool { return s.Low <= stamp && stamp < s.High }

// Page narrows the span to what comes after a cursor in a list that is newest first.
func (s Span) Page(paging webhook.Paging) (Span, error) {
	if paging.After == "" {
		return s, nil
	}
	after, err := ParseCursor(s.Low.Env(), paging.After)
	return Span{s.Low, min(s.High, after)}, err
}

// Timed is a new stamp, and how far it ran ahead of the clock.
type Timed struct{ Stamp, Ahead Stamp }

// Time is what the clock showed when the stamp was drawn.
func (d Timed) Time() webhook.Time { return (d.Stamp - d.Ahead).Time() }
