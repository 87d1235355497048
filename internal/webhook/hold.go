package webhook

// Hold says whether an environment's deliveries are stopped.
type Hold struct {
	Held   bool    `json:"held" doc:"While it is true, no attempt starts in this environment, except for _operator."`
	Since  *Time   `json:"since" doc:"When the hold was placed. It is null if there is none."`
	Reason *string `json:"reason" doc:"Why, if that was said. Tenant keys always get null."`
	// AtStart warns whoever lifts the hold that a flag left in a unit file would place it again.
	AtStart bool `json:"at_start" doc:"A server was started with --hold, and holds again whenever it starts with that flag. Tenant keys always get false."`
}

// Stops reports whether the hold keeps a tenant's deliveries from being attempted.
func (h Hold) Stops(tenant string) bool { return h.Held && tenant != OperatorTenant }

// HoldRequest places a hold.
type HoldRequest struct {
	Reason string `json:"reason,omitzero" doc:"Why, for the audit log and for other operators. Merchants do not see it."`
}
