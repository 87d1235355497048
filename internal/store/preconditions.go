package store

import "context"

// Precondition can refuse an action. It runs in the action's transaction, while the lane is locked, so nothing can
// change between the two. Whatever it reads through the store with the context that it is given is read in that
// transaction, since waiting for a second connection could keep the lane locked for long. It must not write.
type Precondition func(context.Context) error

type readerKey struct{}

// joinedReader returns the transaction of the precondition that was given a context, or nil.
func joinedReader(ctx context.Context) *Reader {
	r, _ := ctx.Value(readerKey{}).(*Reader)
	return r
}

// writeFor runs body with the act's lane locked, if the act's precondition holds.
func (s *Store) writeFor(ctx context.Context, act Action, body func(*Txn) error) error {
	return s.Write(ctx, LaneOfTenant(act.Tenant), func(t *Txn) error {
		if act.Provided != nil {
			if err := act.Provided(context.WithValue(ctx, readerKey{}, &t.Reader)); err != nil {
				return err
			}
		}
		return body(t)
	})
}
