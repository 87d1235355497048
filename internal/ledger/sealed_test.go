package ledger

import (
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func testVault(t *testing.T) *vault.Vault {
	v, err := vault.New(vault.NewKey())
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestSavingARecordKeepsTheFieldsOfANewerVersion(t *testing.T) {
	v := testVault(t)
	stored := v.Seal(sealLabel(7), []byte(`{"v":1,"provider":"stripe","description":"old","proxy":{"url":"p"},
		"reconcile":{"token":"t","oauth":true,"headers":{"Gone":"1"}},"hmac":{"header":"h","algorithm":"sha512"}}`))
	record, err := unseal[sourceRecord](v, 7, stored)
	if err != nil {
		t.Fatal(err)
	}
	config := record.config()
	config.Description, config.HMAC, config.Reconcile.Headers = "", nil, webhook.Headers{"New": "2"}
	sealed, err := seal(v, 7, sourceRecordOf(config), stored)
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"provider":"stripe","proxy":{"url":"p"},"reconcile":{"headers":{"New":"2"},"oauth":true,"token":"t"},"v":1}`
	if got, _ := v.Open(sealLabel(7), sealed); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRecordOfANewerVersionIsRefused(t *testing.T) {
	v := testVault(t)
	if _, err := unseal[endpointRecord](v, 7, v.Seal(sealLabel(7), []byte(`{"v":2,"url":{}}`))); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
