package catalog_test

import (
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A Kind that promised more or less than its provider's methods do would fail only once a source used it.
func TestEachKindAgreesWithItsProvider(t *testing.T) {
	enough := webhook.SourceSettings{
		Capture: webhook.AutomaticCapture, NotificationURL: "https://shop.example/in",
		HMAC: &webhook.HMAC{Header: "X-Signature"}, Token: &webhook.FixedToken{Header: "X-Key"},
	}
	for _, k := range catalog.Kinds() {
		enough.Provider = k.Name
		p, err := k.New(catalog.WithDefaults(enough), nil)
		if err != nil || k.Title == "" {
			t.Fatalf("%s has the title %q and the error %v", k.Name, k.Title, err)
		}
		if _, isLister := p.(provider.Lister); isLister != k.Lists {
			t.Errorf("%s: Lists must be %t, by its method CatchUp", k.Name, isLister)
		}
		if _, isFolder := p.(provider.Folder); isFolder != k.HasNoLookup {
			t.Errorf("%s: HasNoLookup must be %t, by its method Fold", k.Name, isFolder)
		}
		if _, isHinter := p.(provider.Hinter); isHinter != k.Takes(provider.UnsignedHints) {
			t.Errorf("%s must take unsigned_hints exactly if it has the method UnsignedHint", k.Name)
		}
	}
}
