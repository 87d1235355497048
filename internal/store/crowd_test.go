package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file fills a database quickly, for the tests of what must not grow with it.

// fillStep is how many endpoints or events a fixture stores in one transaction. A few round trips for each step, and
// none for each item, keep that far from txTimeout on a starved machine.
const fillStep = 100

var everyTenant = webhook.Tenant{Env: webhook.Live}

// merchants names some tenants, from a number on.
func merchants(prefix string, from, count int) (tenants []webhook.Tenant) {
	for i := range count {
		tenants = append(tenants, webhook.Tenant{Env: webhook.Live, ID: fmt.Sprint(prefix, "-", from+i)})
	}
	return tenants
}

// insertEndpoints gives a tenant endpoints, without the check of its allowance.
func (f *fixture) insertEndpoints(tenant webhook.Tenant, ids []string, config EndpointConfig) {
	for step := range slices.Chunk(ids, fillStep) {
		f.must(f.Write(ctx, LaneOfTenant(tenant), func(t *Txn) error {
			owner, err := t.ensureTenant(tenant)
			for i := 0; err == nil && i < len(step); i++ {
				_, err = t.insertEndpoint(owner, tenant, step[i], config)
			}
			return err
		}))
	}
}

// addToEach gives each of the tenants an endpoint.
func (f *fixture) addToEach(tenants []webhook.Tenant, id string, settings webhook.EndpointSettings) {
	var config EndpointConfig
	config.EndpointSettings = settings
	config.URL, config.Secret = "https://shop.example/", signing.NewSecret()
	for step := range slices.Chunk(tenants, fillStep) {
		f.must(f.Write(ctx, allLanes, func(t *Txn) error {
			err := t.loadTenants(step...)
			for i := 0; err == nil && i < len(step); i++ {
				_, err = t.insertEndpoint(t.tenant(step[i]).ref, step[i], id, config)
			}
			return err
		}))
	}
}

// publishToEach publishes an event for each of the tenants, and answers its first attempts with a status.
func (f *fixture) publishToEach(tenants []webhook.Tenant, id string, status int) {
	for step := range slices.Chunk(tenants, fillStep) {
		var round Round
		for _, tenant := range step {
			s := f.submission(event(id))
			s.Tenant, round.Submissions = tenant, append(round.Submissions, s)
		}
		if claims := f.commit(round); len(claims) > 0 {
			f.answer(status, claims...)
		}
	}
}

// copies returns the start of a statement that can join n, which has the numbers i from 1 to count.
func copies(count int) string {
	return fmt.Sprintf("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) ", count)
}

// deliveryDetails are the columns that every copy of a delivery shares with its original.
const deliveryDetails = "resource, size, reason, at, place, lease, afterwards, next_trigger, attempts, tries, " +
	"last_status, repeats"

// copyEvent stores copies of the event with an id, and of its deliveries, as if they had followed it at once.
func (f *fixture) copyEvent(id string, count int) {
	next := fmt.Sprintf(" + i * %d", stamp.Lanes)
	f.tamper(copies(count)+`INSERT INTO events (seq, tenant, id, type, resource_id, source_id, digest, body)
		SELECT seq`+next+`, tenant, id || '-' || i, type, '', '', digest, body FROM events CROSS JOIN n WHERE id = $1`, id)
	const columns = "endpoint, state, " + deliveryDetails
	const original = " WHERE event = (SELECT seq FROM events WHERE id = $1)"
	f.tamper(copies(count)+"INSERT INTO deliveries (event, "+columns+") SELECT event"+next+", "+columns+
		" FROM deliveries CROSS JOIN n"+original, id)
	f.must(f.Write(ctx, allLanes, func(t *Txn) error {
		for lane := range stamp.Lanes {
			clear(t.lane(stamp.Stamp(lane)).queues)
		}
		t.Exec("UPDATE queues SET waiting = waiting + $2 WHERE endpoint IN (SELECT endpoint FROM deliveries"+original+
			" AND state || '' = 'waiting')", id, count)
		return nil
	}))
	f.advance(time.Minute)
}

// addStrangers stores states, payments and ids of removed events that belong to no tenant of a test.
func (f *fixture) addStrangers(from, count int) {
	id := fmt.Sprintf("'p' || (i + %d)", from)
	f.tamper(copies(count) + "INSERT INTO resources (id, tenant, type, source_id, version, seq) SELECT " + id +
		", 16, 'payment', '', 1, -16 FROM n")
	f.tamper(copies(count)+fmt.Sprintf("INSERT INTO removed_events (seq, tenant, id, digest) SELECT i + %d, 16, ", from)+
		id+", $1 FROM n", []byte{})
	f.tamper(copies(count) + `INSERT INTO payments (id, tenant, source_id, seq, changed_at, version, announced, state,
		amount, refunded, currency, reference, dispute, status, fingerprint, provider_version, warnings, memo, join_key,
		account, given_reference, same_as) SELECT ` + id + ", 16, 'psp', 0, 0, 0, 0, '', 0, 0, '', '', '', '', '', 0, " +
		"'', '', '', '', '', '' FROM n")
}
