package jobs

import "github.com/chasqui-hooks/chasqui/internal/ledger"

// forgetKeys is left only by a request to revoke a key that was cut short.
func forgetKeys(t *ledger.Txn, _ *ledger.Job) (bool, error) {
	t.Revise()
	return true, nil
}

// reseal returns the step that puts the settings in a table under the newest data key.
func reseal(table string) step {
	return func(t *ledger.Txn, job *ledger.Job) (_ bool, err error) {
		job.Rows.Low, err = t.Reseal(table, job.Subject.Lane(), job.Rows.Low)
		return job.Rows.Low == 0, err
	}
}
