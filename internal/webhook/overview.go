package webhook

// Overview is how delivery is going, for an environment or one tenant.
type Overview struct {
	Hours          []Activity      `json:"hours" doc:"The last 24 hours, oldest first."`
	Backlog        Backlog         `json:"backlog" doc:"The deliveries that are waiting."`
	Failing        []Endpoint      `json:"failing" doc:"Up to 20 endpoints whose last attempt failed, longest failing first."`
	FailingSources []FailingSource `json:"failing_sources" doc:"Up to 20 sources that have a problem."`
	Problems       []OpenProblem   `json:"problems" doc:"The newest 20 of what GET /v1/problems lists."`
	ProblemCount   int             `json:"problem_count" doc:"How many problems there are in all."`
}

// FailingSource names a source that has a problem.
type FailingSource struct {
	ID     string       `json:"id" doc:"The source's id."`
	Tenant string       `json:"tenant" doc:"The source's tenant."`
	Health SourceHealth `json:"health" doc:"Since when it fails, and why."`
}

// Activity counts what happened in one hour. The counts of a node's last seconds are lost if it crashes.
type Activity struct {
	Hour      Time  `json:"hour" doc:"When the hour began."`
	Accepted  int64 `json:"accepted" doc:"Events that were accepted."`
	Succeeded int64 `json:"succeeded" doc:"Attempts that succeeded."`
	Failed    int64 `json:"failed" doc:"Attempts that failed."`
}

// Backlog is the deliveries that are waiting.
type Backlog struct {
	Waiting  int   `json:"waiting" doc:"How many deliveries are waiting."`
	OldestAt *Time `json:"oldest_at" doc:"When the oldest of their events was accepted; null if none is waiting."`
}
