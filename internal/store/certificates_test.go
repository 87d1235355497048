package store

import (
	"bytes"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestACertificateIsSealedSwappedOnceAndFollowsTheKeys(t *testing.T) {
	onBoth(t, func(f *fixture) {
		stored := func() (sealed []byte) {
			f.must(f.Read(ctx, func(r *Reader) error {
				return r.Query(database.Into(&sealed), "SELECT sealed FROM server_certificates WHERE name = 'shop'")
			}))
			return sealed
		}
		f.want(ok(f.SwapCertificate(ctx, "shop", &Certificate{Challenge: "token"}))(f), true)
		f.want(ok(f.SwapCertificate(ctx, "shop", &Certificate{Challenge: "late"}))(f), false)
		before := stored()
		f.want(bytes.Contains(before, []byte("token")), false)

		f.want(ok(f.Rekey(ctx, webhook.Actor{ID: "test"}, func() error { return nil }))(f), true)
		f.want(f.vault.IsCurrent(before), false)
		f.want(f.vault.IsCurrent(stored()), true)
		record, _, err := f.peer().Certificate(ctx, "shop")
		f.must(err)
		f.want(record.Challenge, "token")

		// A damaged record must not keep the server from getting another certificate.
		f.must(f.Write(ctx, 0, func(t *Txn) error {
			t.Exec("UPDATE server_certificates SET sealed = $1 WHERE name = 'shop'", before[:len(before)-1])
			return nil
		}))
		record, _, err = f.Certificate(ctx, "shop")
		f.must(err)
		f.want(record.Challenge, "")
		f.want(ok(f.SwapCertificate(ctx, "shop", &record))(f), true)
	})
}
