package store

import (
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// keyNotice is how long before its expiry a key in use is a problem. For a short-lived key it is the last third of
	// its life instead, or that key would be a problem from its first request.
	keyNotice = 14 * webhook.Day
	// keyInUseFor is how long a use counts. It covers a program that runs once a month.
	keyInUseFor = 35 * webhook.Day
	// keyRefusedFor is how long an expired key is a problem after it was last sent.
	keyRefusedFor = 3 * webhook.Day
)

// lookAtKeys reports the keys whose expiry will stop a program, or has stopped one. Only the operator can make keys, so
// those of tenants are problems of the server too.
func (v *survey) lookAtKeys() error {
	if v.isForTenant {
		return nil
	}
	valid := " AND revoked_at = 0 AND " + (&survey{env: v.env}).within("ref")
	err := v.Query(scanKeys(func(_ stamp.Stamp, key webhook.Key) {
		end := key.ExpiresAt.Std()
		if since := end.Add(-min(keyNotice, end.Sub(key.CreatedAt.Std())/3)); !since.After(v.now) {
			v.reportKey(webhook.ProblemKeyExpiring, key, webhook.Time(since))
		}
	}), selectKeys+"expires_at > 0 AND expires_at > $1 AND expires_at <= $2 AND used_at > $3"+valid,
		v.now.UnixMicro(), v.now.Add(keyNotice).UnixMicro(), v.now.Add(-keyInUseFor).UnixMicro())
	if err != nil {
		return err
	}
	return v.Query(scanKeys(func(_ stamp.Stamp, key webhook.Key) {
		v.reportKey(webhook.ProblemKeyExpired, key, *key.ExpiresAt)
	}), selectKeys+"refused_at > 0 AND refused_at > $1"+valid, v.now.Add(-keyRefusedFor).UnixMicro())
}

func (v *survey) reportKey(kind webhook.ProblemKind, key webhook.Key, since webhook.Time) {
	label := key.ID
	if known := strings.TrimSpace(key.Tenant + " " + key.Name); known != "" {
		label += " (" + known + ")"
	}
	p := webhook.NewProblem(kind, "", "", key.ID, since, label, key.ExpiresAt.String())
	p.Command = "chasqui keys revoke " + key.ID
	v.add(mishapKey{}, p)
}
