package ledger

import (
	"github.com/chasqui-hooks/chasqui/internal/ledger/schema"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Lanes is a set of lanes, with one bit for each.
type Lanes uint32

// AllLanes stops every writer on every node. It is for what must hold everywhere at once,
// such as the revocation of an operator's key. Nothing routine takes it.
const AllLanes Lanes = 1<<stamp.Lanes - 1

// OperatorLane holds the operator's tenant, and whatever belongs to no tenant.
var OperatorLane = LaneOfTenant(webhook.Tenant{ID: webhook.OperatorTenant})

// LaneOf returns the lane of a row.
func LaneOf(ref stamp.Stamp) Lanes { return 1 << ref.Lane() }

// LaneOfTenant returns the lane of all a tenant's rows.
func LaneOfTenant(tenant webhook.Tenant) Lanes { return LaneOf(stamp.Home(tenant)) }

// numbers lists the lanes in the one order in which all writers lock them.
func (s Lanes) numbers() (numbers []int) {
	for number := range stamp.Lanes {
		if s&(1<<number) != 0 {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// maxCached bounds the tenants and endpoints that one lane keeps in memory.
const maxCached = 2048

// laneRow mirrors the table lanes.
type laneRow struct {
	lastStamp, revision   int64
	writtenAt             int64
	aheadFrom, aheadUntil int64
}

// lane is a lane's row as this process last saw it, and what it has read of the lane's tenants.
// Locking the row shows whether another process has written since, so the cache is never stale.
type lane struct {
	laneRow

	// These caches are valid while the lane's revision is unchanged. Any change of settings or keys raises it.
	tenants         map[webhook.Tenant]*tenant
	endpoints       map[stamp.Stamp]*Endpoint
	validKeys       map[string]bool
	sourceRevisions map[stamp.Stamp]int64

	// This cache is valid while the lane's last stamp is unchanged. Every write raises it.
	queues map[stamp.Stamp]*queue
}

func (l *lane) forget() {
	l.tenants, l.endpoints = map[webhook.Tenant]*tenant{}, map[stamp.Stamp]*Endpoint{}
	l.validKeys, l.sourceRevisions = map[string]bool{}, map[stamp.Stamp]int64{}
	l.queues = map[stamp.Stamp]*queue{}
}

// refresh drops what another process's writes have outdated.
func (l *lane) refresh(stored laneRow) {
	if stored.revision != l.revision || len(l.tenants)+len(l.endpoints) > maxCached {
		l.forget()
	} else if stored.lastStamp != l.lastStamp {
		clear(l.queues)
	}
	l.laneRow = stored
}

// checkSchema refuses work once a newer version has migrated the database, since this one cannot know what has changed.
func checkSchema(version int) error {
	if version > schema.Version {
		return webhook.Errorf(webhook.CodeUnavailable,
			"a newer version of Chasqui has migrated the database (schema %d; this node knows up to %d): upgrade this node", version, schema.Version)
	}
	return nil
}
