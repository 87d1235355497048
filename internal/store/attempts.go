package store

import (
	"context"
	"slices"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// attemptBytes is about what an attempt takes in an answer, without its texts.
	attemptBytes = 170
	// attemptsAtOnce is how many attempts are asked for before the size of the page is looked at again.
	attemptsAtOnce = 100
)

// Attempts lists the attempts of an event's delivery to an endpoint, newest first. The cursor is an attempt's number.
// If the endpoint's id has been used again after a deletion, the delivery is that to the newest endpoint.
func (s *Store) Attempts(
	ctx context.Context, name webhook.Tenant, eventID, endpointID string, paging webhook.Paging,
) (page webhook.Page[webhook.Attempt], err error) {
	page.Data = []webhook.Attempt{}
	after, err := strconv.Atoi(paging.After)
	if paging.After != "" && (err != nil || after < 1) {
		return page, stamp.BadCursor()
	}
	err = s.list(ctx, func(r *Reader) error {
		event, err := r.event(name, eventID)
		if err != nil {
			return err
		}
		last, err := r.lastAttempt(event.Seq.Stamp, endpointID)
		if err != nil {
			return err
		}
		endpoint, newest := last.endpoint, last.number
		if after > 0 {
			newest = min(newest, after-1)
		}
		var wanted []attemptKey
		for number := newest; number > max(newest-paging.Size(), 0); number-- {
			wanted = append(wanted, attemptKey{endpoint, number})
		}
		return r.showAttempts(event.Seq.Stamp, wanted, func(_ stamp.Stamp, a webhook.Attempt) {
			page.Data = append(page.Data, a)
		})
	})
	if count := len(page.Data); count > 0 && page.Data[count-1].Number > 1 {
		page.Next = strconv.Itoa(page.Data[count-1].Number)
	}
	return page, err
}

// attemptKey names one of an event's attempts. Those of a delivery are numbered from 1 without a gap.
type attemptKey struct {
	endpoint stamp.Stamp
	number   int
}

// lastAttempt finds an event's delivery to an endpoint. The number is 0 if it has had no attempt.
func (r *Reader) lastAttempt(event stamp.Stamp, endpointID string) (last attemptKey, err error) {
	err = r.showDeliveries([]stamp.Stamp{event}, func(_, to stamp.Stamp, d webhook.Delivery) {
		if d.EndpointID == endpointID {
			last = attemptKey{to, d.AttemptCount}
		}
	})
	if err == nil && last.endpoint == 0 {
		err = notFound("delivery of this event to", endpointID)
	}
	return last, err
}

// addAttempts gives each of an event's deliveries its newest attempts. It reads the newest of each, then the one before
// of each, and so on, so that one delivery with many attempts cannot fill the page and leave the others without any.
func (r *Reader) addAttempts(event stamp.Stamp, endpoints []stamp.Stamp, deliveries []webhook.Delivery) error {
	byEndpoint := make(map[stamp.Stamp]*webhook.Delivery, len(deliveries))
	for i := range deliveries {
		deliveries[i].Attempts, byEndpoint[endpoints[i]] = []webhook.Attempt{}, &deliveries[i]
	}
	var wanted []attemptKey
	for age := 0; age < webhook.ShownAttempts && len(wanted)*attemptBytes < webhook.PageBytes; age++ {
		for i, d := range deliveries {
			if d.AttemptCount > age {
				wanted = append(wanted, attemptKey{endpoints[i], d.AttemptCount - age})
			}
		}
	}
	err := r.showAttempts(event, wanted, func(endpoint stamp.Stamp, a webhook.Attempt) {
		byEndpoint[endpoint].Attempts = append(byEndpoint[endpoint].Attempts, a)
	})
	for _, d := range deliveries {
		slices.Reverse(d.Attempts)
	}
	return err
}

// showAttempts passes on the wanted attempts in the order given, until they fill a page.
func (r *Reader) showAttempts(
	event stamp.Stamp, wanted []attemptKey, each func(endpoint stamp.Stamp, attempt webhook.Attempt),
) error {
	room := webhook.PageBytes
	scan := func(row database.Row) error {
		a, err := r.scanAttempt(row)
		if err != nil {
			return err
		}
		if room -= a.size(); room >= 0 {
			each(a.endpoint, a.Attempt)
		}
		return nil
	}
	for keys := range slices.Chunk(wanted, attemptsAtOnce) {
		var args database.Args
		for _, key := range keys {
			args.Add(event, key.endpoint, key.number)
		}
		err := r.QueryEach(scan,
			"SELECT "+attemptColumns+" FROM attempts a WHERE a.event = $1 AND a.endpoint = $2 AND a.number = $3", args)
		if err != nil || room < 0 {
			return err
		}
	}
	return nil
}

// attemptColumns are those of the attempt a that scanAttempt reads.
const attemptColumns = "a.event, a.endpoint, a.number, a.triggered, a.url, a.started_at, a.duration, a.status_code, a.error, a.location, a.response, a.sealed_answer"

// storedAttempt is an attempt's row.
type storedAttempt struct {
	webhook.Attempt
	event, endpoint stamp.Stamp
}

// scanAttempt reads attemptColumns, and any columns that follow them into rest.
func (r *Reader) scanAttempt(row database.Row, rest ...any) (a storedAttempt, err error) {
	var startedAt, duration int64
	var statusCode int
	var failure string
	var sealed []byte
	columns := []any{
		&a.event, &a.endpoint, &a.Number, &a.Trigger, &a.URL, &startedAt, &duration, &statusCode, &failure, &a.Location,
		&a.Response, &sealed,
	}
	if err := row.Scan(append(columns, rest...)...); err != nil {
		return a, err
	}
	a.StartedAt, a.DurationMS = webhook.Time(micros.Time(startedAt)), micros.Duration(duration).Milliseconds()
	a.StatusCode, a.Error = webhook.NullIfZero(statusCode), webhook.NullIfZero(failure)
	if len(sealed) > 0 {
		var reply Reply
		reply, err = r.reply(a.event, sealed)
		a.Location, a.Response = reply.Location, reply.Response
	}
	return a, err
}

// size is about what the attempt takes in an answer.
func (a storedAttempt) size() int {
	return attemptBytes + encodedSize(a.URL, webhook.ZeroIfNull(a.Error), a.Location, a.Response)
}

// encodedSize is about what texts take in JSON, where a receiver's control characters grow sixfold.
func encodedSize(texts ...string) (size int) {
	for _, text := range texts {
		size += len(text)
		for _, c := range []byte(text) {
			if c == '"' || c == '\\' || c == '\n' || c == '\r' || c == '\t' {
				size++
			} else if c < ' ' {
				size += len(`u0000`)
			}
		}
	}
	return size
}
