package webhook

// LoggedAttempt is an attempt in the log of a whole environment.
type LoggedAttempt struct {
	Tenant     string `json:"tenant" doc:"The tenant that the event belongs to."`
	EventID    string `json:"event_id" doc:"The event that was sent."`
	EventType  string `json:"event_type" doc:"That event's type."`
	EndpointID string `json:"endpoint_id" doc:"The endpoint that it was sent to."`
	Attempt
}

// AttemptFilter selects attempts. All of its conditions must hold.
type AttemptFilter struct {
	Tenant string `query:"tenant" doc:"Only this tenant's attempts."`
	Since  Time   `query:"since" doc:"Begun at or after this time."`
	Until  Time   `query:"until" doc:"Begun before this time."`
	Paging
}
