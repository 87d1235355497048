package console

import (
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// holdPage places the hold or lifts it. The hold itself is in every page's frame.
type holdPage struct{ Reason string }

func showHold(v *visit) error {
	if !v.Has(service.Administer) {
		return errForbidden
	}
	// A hold is for every tenant, so the page must not seem to be about the one that the address names.
	v.tenant = service.AllTenants
	return render(v, "hold", holdPage{Reason: v.field("reason")})
}

func placeHold(v *visit) error {
	if _, _, err := v.PlaceHold(v.ctx, webhook.HoldRequest{Reason: v.field("reason")}); err != nil {
		return err
	}
	return v.redirect(root)
}

func liftHold(v *visit) error {
	if err := v.LiftHold(v.ctx, v.field("reason")); err != nil {
		return err
	}
	return v.done(notice{Kind: "hold_lifted"}, root)
}

// holdToShow reads the hold once for a page, so that its banner and its rows agree. The page about a failure of the
// server goes without, since the database may be what has failed, and so does one that is shown before signing in.
func (v *visit) holdToShow() (webhook.Hold, error) {
	if v.Key.ID == "" || v.status() >= http.StatusInternalServerError {
		return webhook.Hold{}, nil
	}
	if v.hold == nil {
		hold, err := v.Hold(v.ctx)
		if err != nil {
			return hold, err
		}
		v.hold = &hold
	}
	return *v.hold, nil
}
