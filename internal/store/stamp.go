package store

import (
	"hash/fnv"
	"math"
	"strconv"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Stamp identifies a row. From its high bits to its low ones it holds the environment, the time
// in microseconds and the lane.
//
// A stamp is drawn while its lane is locked, so within a tenant the order of stamps is the order
// of commits, which the feed relies on. And a span of time in an environment is a span of stamps,
// so no table needs an index on either.
type Stamp int64

const (
	laneBits  = 4
	laneCount = 1 << laneBits
	liveBit   = 1 << 61
	maxMicros = liveBit>>laneBits - 1

	never = math.MaxInt64
)

var environments = []webhook.Environment{webhook.Test, webhook.Live}

// stampAt returns the lowest stamp of a moment.
func stampAt(env webhook.Environment, micros int64) Stamp {
	stamp := Stamp(min(max(micros, 0), maxMicros) << laneBits)
	if env == webhook.Live {
		stamp |= liveBit
	}
	return stamp
}

// homeOf returns a stamp with the environment and the lane of a tenant.
func homeOf(tenant webhook.Tenant) Stamp {
	hash := fnv.New32a()
	hash.Write([]byte(tenant.ID))
	sum := hash.Sum32()
	return stampAt(tenant.Env, 0) | Stamp((sum^sum>>16)%laneCount)
}

func (s Stamp) lane() int { return int(s & (laneCount - 1)) }

func (s Stamp) env() webhook.Environment {
	if s&liveBit != 0 {
		return webhook.Live
	}
	return webhook.Test
}

func (s Stamp) micros() int64 { return int64(s&^liveBit) >> laneBits }

func (s Stamp) time() webhook.Time { return timeOf(s.micros()) }

func (s Stamp) cursor() string { return strconv.FormatInt(int64(s), 36) }

func parseCursor(env webhook.Environment, cursor string) (Stamp, error) {
	number, err := strconv.ParseUint(cursor, 36, 62)
	if err != nil || Stamp(number).env() != env {
		return 0, webhook.Invalid("after", "is not a cursor of this list; use the next of an earlier answer")
	}
	return Stamp(number), nil
}

// span is the stamps from low up to, but not including, high.
type span struct{ low, high Stamp }

// spanOf returns the stamps of an environment between two times, either of which can be zero.
func spanOf(env webhook.Environment, since, until webhook.Time) span {
	s := span{stampAt(env, since.Std().UnixMicro()), stampAt(env, maxMicros)}
	if !until.IsZero() {
		s.high = stampAt(env, until.Std().UnixMicro())
	}
	return s
}

func wholeOf(env webhook.Environment) span { return spanOf(env, webhook.Time{}, webhook.Time{}) }

// page narrows the span to what comes after a cursor in a list that is newest first.
func (s span) page(paging webhook.Paging) (span, error) {
	if paging.After == "" {
		return s, nil
	}
	after, err := parseCursor(s.low.env(), paging.After)
	return span{s.low, min(s.high, after)}, err
}

// pager builds a page from rows that are read newest first, with a limit one above the page's size.
type pager[T any] struct {
	webhook.Page[T]
	size int
	last Stamp
}

func newPager[T any](paging webhook.Paging) *pager[T] {
	return &pager[T]{Page: webhook.Page[T]{Data: []T{}}, size: paging.Size()}
}

func (p *pager[T]) limit() int { return p.size + 1 }

func (p *pager[T]) add(stamp Stamp, item T) {
	if len(p.Data) == p.size {
		p.Next = p.last.cursor()
		return
	}
	p.Data, p.last = append(p.Data, item), stamp
}

func timeOf(micros int64) webhook.Time { return webhook.Time(time.UnixMicro(micros).UTC()) }

func timeOrNull(micros int64) *webhook.Time {
	if micros == 0 || micros == never {
		return nil
	}
	return new(timeOf(micros))
}

func durationOf(micros int64) time.Duration { return time.Duration(micros) * time.Microsecond }
