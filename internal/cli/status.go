package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const problemsPath = "/v1/problems"

type statusCommand struct {
	connectionFlags
	IDs         []string `arg:"" optional:"" name:"id" help:"The problems to acknowledge."`
	Acknowledge bool     `help:"End these problems about past events, without sending anything."`
	ForGood     bool     `help:"With --acknowledge: what happens is meant, so later events raise no problem either, until the settings concerned change."`
	Reason      string   `placeholder:"TEXT" help:"With --acknowledge: why, for the audit log."`
	SeenAt      moment   `placeholder:"TIME" help:"With --acknowledge: when you read the problem. Nothing that has happened since is acknowledged."`
	TestAlert   bool     `help:"Have the server send a test message to its --alert-url."`
}

func (c *statusCommand) Validate() error {
	switch {
	case c.TestAlert && c.Acknowledge:
		return errors.New("--test-alert and --acknowledge cannot be given together")
	case c.Acknowledge && len(c.IDs) == 0:
		return errors.New("--acknowledge needs the id of a problem, which `chasqui status` prints")
	case !c.Acknowledge && (len(c.IDs) > 0 || c.ForGood || c.Reason != "" || !c.SeenAt.IsZero()):
		return errors.New("--seen-at, an id, --for-good and --reason need --acknowledge")
	}
	return nil
}

// failureCode lets a script tell a server that has problems from one that could not be asked.
func (c *statusCommand) failureCode() int { return exitUnfinished }

func (c *statusCommand) Run(ctx context.Context, s *session) error {
	if c.Acknowledge {
		return c.acknowledge(ctx, s)
	}
	if c.TestAlert {
		return sendTestAlert(ctx, s)
	}
	key, err := get[webhook.Key](ctx, s, "/v1/key", nil)
	if err != nil {
		return err
	}
	problems, err := s.problems(ctx, s.tenant)
	if err != nil {
		return err
	}
	scope := string(key.Environment) + onlyIf(s.tenant != "", ", for the tenant "+s.tenant)
	if len(problems) > 0 {
		err = s.show(listOf(problems), func(t *text) { writeProblems(t, problems) })
		return cmp.Or[error](err, negativeResult{
			fmt.Errorf("%s in %s: %s", count(len(problems), "problem"), scope, countByKind(problems)),
		})
	}
	// A mistyped tenant has no problems, and a monitor that asked about it would stay calm for ever.
	if err := s.checkTenantExists(ctx); err != nil {
		return err
	}
	return s.say(listOf(problems), "No problems in %s.", scope)
}

// acknowledge goes on after a refusal, since one of many problems may have ended by itself meanwhile.
func (c *statusCommand) acknowledge(ctx context.Context, s *session) error {
	var failures []error
	for _, id := range c.IDs {
		p, err := call[webhook.OpenProblem](ctx, s, http.MethodPost, problemsPath+"/"+url.PathEscape(id)+"/acknowledge",
			webhook.Acknowledgement{Reason: c.Reason, ForGood: c.ForGood, SeenAt: c.SeenAt.Time})
		if err == nil {
			err = s.say(p, "Acknowledged %s%s: %s of %s.", p.ID, onlyIf(c.ForGood, " for good"), p.Kind, subjectOf(p))
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", id, err))
		}
		if temporary(err) {
			break
		}
	}
	return errors.Join(failures...)
}

// problems reads all those of a tenant or, for "", all that the key may see.
func (s *session) problems(ctx context.Context, tenant string) ([]webhook.OpenProblem, error) {
	page, err := list[webhook.OpenProblem](ctx, s, problemsPath, query{"tenant": tenant}, everything)
	return page.Data, err
}

func sendTestAlert(ctx context.Context, s *session) error {
	if _, err := call[json.RawMessage](ctx, s, http.MethodPost, "/v1/alerts/test", nil); err != nil {
		return err
	}
	return s.say(struct{}{}, "The chat has taken the test alert.")
}
