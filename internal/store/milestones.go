package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Milestone is something that has happened at least once, and that the console's first steps tick off. It is stored
// because it leaves no other trace, or only events, which retention removes.
type Milestone string

// These milestones are the whole server's.
const (
	AlertDelivered Milestone = "alert_delivered"
	BackupMade     Milestone = "backup_made"
)

// SourceHeard is reached when a source of the environment has brought an event.
func SourceHeard(env webhook.Environment) Milestone { return "source_heard:" + Milestone(env) }

// OrderTaken is reached when an endpoint of the environment has taken an order.
func OrderTaken(env webhook.Environment) Milestone { return "order_taken:" + Milestone(env) }

// FirstStepsEnded is reached when the environment's first steps are all done, or have been put away.
func FirstStepsEnded(env webhook.Environment) Milestone { return "first_steps_ended:" + Milestone(env) }

// Milestones returns those that have been reached.
func (s *Store) Milestones(ctx context.Context) (map[Milestone]bool, error) {
	reached := map[Milestone]bool{}
	return reached, s.Read(ctx, func(r *Reader) error {
		return r.Query(func(row database.Row) error {
			var name string
			err := row.Scan(&name)
			reached[Milestone(name)] = true
			return err
		}, "SELECT name FROM milestones")
	})
}

// Reach records a milestone, for good.
func (s *Store) Reach(ctx context.Context, m Milestone) error {
	return s.Write(ctx, 0, func(t *Txn) error {
		t.Exec("INSERT INTO milestones (name) VALUES ($1) ON CONFLICT (name) DO NOTHING", string(m))
		return nil
	})
}
