package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// RepeatMemory is how long a request's repeats are known for what they are.
const RepeatMemory = webhook.Day

// Repeat lets a caller send a request again without its being done again.
type Repeat struct {
	Key     string // the caller's choice; without one every request is new
	Request string // all that it asks for
}

var errKeyReused = &apperr.Error{
	Code: apperr.CodeConflict, Field: "Idempotency-Key",
	Message: "was used for another request; each needs a key of its own",
}

// remembered is the sealed record of a request. Its body can hold secrets, and so can its answer.
type remembered[Answer any] struct {
	Request [sha256.Size]byte `json:"request"`
	Answer  Answer            `json:"answer"`
}

// writeOnce runs do with the act's lane locked, unless the act has been done before. Then it returns the answer that it
// had. That is stored in the act's own transaction, so neither a crash nor a second node can come between the two.
func writeOnce[Answer any](
	ctx context.Context, l *Store, act Action, do func(*Txn) (Answer, error),
) (answer Answer, err error) {
	err = l.writeFor(ctx, act, func(t *Txn) (err error) {
		answer, err = doOnce(t, act, do)
		return err
	})
	return answer, err
}

// doOnce is writeOnce within a transaction that holds the act's lane.
func doOnce[Answer any](t *Txn, act Action, do func(*Txn) (Answer, error)) (Answer, error) {
	answer, isRepeat, err := recall[Answer](t, act)
	if err != nil || isRepeat {
		return answer, err
	}
	if err := t.spendFor(act, Changes); err != nil {
		return answer, err
	}
	if answer, err = do(t); err != nil || act.Repeat.Key == "" {
		return answer, err
	}
	return answer, remember(t, act, answer, RepeatMemory)
}

// repeatRow returns the key of an act's row, and the label that its record is sealed under.
func repeatRow(act Action) (hash []byte, label string) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", act.Actor.ID, act.Tenant, act.Repeat.Key))
	return sum[:], fmt.Sprintf("repeat %x", sum)
}

// recall returns the answer that is remembered for an act, if there is one.
func recall[Answer any](t *Txn, act Action) (none Answer, found bool, err error) {
	if act.Repeat.Key == "" {
		return none, false, nil
	}
	hash, label := repeatRow(act)
	var sealed []byte
	err = t.Query(database.Into(&sealed), "SELECT record FROM repeats WHERE hash = $1 AND expires_at + 0 > $2",
		hash, t.Now.UnixMicro())
	if err != nil || sealed == nil {
		return none, false, err
	}
	request := sha256.Sum256([]byte(act.Repeat.Request))
	record := remembered[Answer]{Request: request}
	text, err := open(t.store.vault, label, sealed)
	if err = cmp.Or(err, json.Unmarshal(text, &record)); record.Request != request {
		return none, true, errKeyReused
	}
	return record.Answer, true, err
}

// remember stores an act's answer for a time.
func remember[Answer any](t *Txn, act Action, answer Answer, life time.Duration) error {
	hash, label := repeatRow(act)
	text, err := json.Marshal(remembered[Answer]{sha256.Sum256([]byte(act.Repeat.Request)), answer})
	t.Exec(`INSERT INTO repeats (hash, home, tenant_id, record, expires_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (hash) DO UPDATE SET record = excluded.record, expires_at = excluded.expires_at`,
		hash, stamp.Home(act.Tenant), act.Tenant.ID, t.store.vault.Seal(label, text), t.Now.Add(life).UnixMicro())
	return err
}
