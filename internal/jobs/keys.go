package jobs

import "github.com/chasqui-hooks/chasqui/internal/ledger"

// forgetKeys is left only by a request to revoke a key that was cut short.
func forgetKeys(t *ledger.Txn, _ *ledger.Job) (bool, error) {
	t.Revise()
	return true, nil
}
