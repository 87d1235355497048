package webhook

// Overview is how delivery is going, for an environment or one tenant.
type Overview struct {
	Hours   []Activity `json:"hours" doc:"The last 24 hours, oldest first."`
	Backlog Backlog    `json:"backlog"`
	Failing []Endpoint `json:"failing" doc:"Up to 20 endpoints whose last attempt failed, longest failing first."`
}

// Activity counts what happened in one hour. The counts of a node's last seconds are lost if it crashes.
type Activity struct {
	Hour      Time  `json:"hour"`
	Accepted  int64 `json:"accepted" doc:"Events."`
	Succeeded int64 `json:"succeeded" doc:"Attempts."`
	Failed    int64 `json:"failed" doc:"Attempts."`
}

// Backlog is the deliveries that are waiting.
type Backlog struct {
	Waiting  int   `json:"waiting"`
	OldestAt *Time `json:"oldest_at" doc:"When the oldest of their events was accepted."`
}
