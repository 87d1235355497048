package console

import "github.com/chasqui-hooks/chasqui/internal/webhook"

func firstStepsRoutes() map[string]handler {
	return map[string]handler{
		"POST first-steps/alert":    private(orShow(sendTestAlert, showOverview)),
		"POST first-steps/put-away": private(putAwayFirstSteps),
		"POST endpoint/sample":      private(orShow(sendSampleOrder, showEndpoint)),
	}
}

func sendSampleOrder(v *visit) error {
	return v.sendTestEvent(webhook.TestRequest{Type: webhook.TypeOrderReconciled})
}

func sendTestAlert(v *visit) error {
	if err := v.SendTestAlert(v.ctx); err != nil {
		return err
	}
	return v.redirect(root)
}

func putAwayFirstSteps(v *visit) error {
	if err := v.PutAwayFirstSteps(v.ctx); err != nil {
		return err
	}
	return v.redirect(root)
}

// IsShop reports whether the page is about the tenant that a shop has without naming it, and so need not ask for one.
func (f frame) IsShop() bool { return f.Tenant == webhook.ShopTenant }

// Shop is that tenant, for links.
func (frame) Shop() string { return webhook.ShopTenant }
