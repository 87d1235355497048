package webhook

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// ProblemKind says what is wrong. The kinds are in problem_kinds.go.
type ProblemKind string

// SubjectType says what a problem is about.
type SubjectType string

// The things that can have a problem.
const (
	AboutEndpoint SubjectType = "endpoint"
	AboutSource   SubjectType = "source"
	AboutTenant   SubjectType = "tenant"
	AboutServer   SubjectType = "server"
)

// OpenProblem is a reason why a payment or an event will not reach its application unless someone acts.
type OpenProblem struct {
	ID             string      `json:"id" doc:"Stays the same for as long as the problem lasts, and if it comes back."`
	Kind           ProblemKind `json:"kind" doc:"What is wrong, as a word for programs. Later releases can add kinds."`
	Tenant         string      `json:"tenant,omitzero" doc:"Whose problem it is; absent for one of the server."`
	SubjectType    SubjectType `json:"subject_type" doc:"What it is about: an endpoint, a source, a tenant or the server."`
	SubjectID      string      `json:"subject_id,omitzero" doc:"The id of that; absent for the server."`
	Since          Time        `json:"since" doc:"When it began."`
	Message        Warning     `json:"message" doc:"What is wrong, as a sentence."`
	Remedy         Warning     `json:"remedy" doc:"What to do about it."`
	Command        string      `json:"command,omitzero" doc:"The command that finishes the remedy, where one does."`
	CanAcknowledge bool        `json:"can_acknowledge" doc:"It is about past events, and so can be ended by acknowledging it."`
	FoundAt        Time        `json:"-"` // It is by the database's clock, and a page posts it as Acknowledgement.SeenAt.
}

// NewProblem words a problem. The details fill the blanks of its kind's sentences, and must hold no secret.
// A subject can have several problems of one kind, and then each needs a variant of its own.
func NewProblem(kind ProblemKind, tenant, subjectID, variant string, since Time, details ...string) OpenProblem {
	about := ProblemKinds[kind]
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", kind, tenant, subjectID, variant))
	p := OpenProblem{
		ID: fmt.Sprintf("prb_%x", hash[:6]), Kind: kind, Tenant: tenant, SubjectType: about.Subject,
		SubjectID: subjectID, Since: since, CanAcknowledge: about.IsPast,
		Message: Warning{Phrase: about.Message}, Remedy: Warning{Phrase: about.Remedy},
	}
	for _, sentence := range []*Warning{&p.Message, &p.Remedy} {
		for i := 0; i < len(details) && strings.Contains(sentence.Phrase, "%["); i++ {
			sentence.Values = append(sentence.Values, details[i])
		}
	}
	return p
}

// ProblemFilter selects problems.
type ProblemFilter struct {
	Tenant string      `query:"tenant" doc:"Only the problems of this tenant."`
	Kind   ProblemKind `query:"kind" doc:"Only the problems of this kind."`
	Paging
}

// Acknowledgement ends a problem about past events.
type Acknowledgement struct {
	Reason  string `json:"reason,omitzero" doc:"Why, for the audit log."`
	ForGood bool   `json:"for_good,omitzero" doc:"What happens is meant, so later events raise no problem either, until the settings concerned are changed."`
	SeenAt  Time   `json:"seen_at,omitzero" doc:"When you read the problem. Nothing that has happened since is then acknowledged, unless for_good is set."`
}

// GrownError refuses an acknowledgement that would cover more than its sender has seen.
type GrownError struct {
	At Time // when that was found
}

func (g GrownError) Error() string { return g.Unwrap().Error() }

func (GrownError) Unwrap() error {
	return apperr.Errorf(apperr.CodeConflict,
		"more has gone wrong since that time, so nothing was acknowledged; deal with that too, and give a later time")
}
