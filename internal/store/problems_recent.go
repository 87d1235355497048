package store

import (
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A survey takes as long as there are problems, and an outage can give every endpoint one. Just then, each overview,
// each scrape and each page of the list would repeat it. So a node keeps a very long list for a moment. A shorter one,
// a tenant's own, and the hold are always read anew.

const (
	manyProblems       = webhook.MaxLimit
	recentProblemsLife = 10 * time.Second
)

type recentProblems struct {
	sync.Mutex
	byEnv map[webhook.Environment]finishedSurvey
}

type finishedSurvey struct {
	at    time.Time
	found []problem
}

func (p *recentProblems) forget(env webhook.Environment) {
	p.Lock()
	defer p.Unlock()
	delete(p.byEnv, env)
}

func (p *recentProblems) of(env webhook.Environment) finishedSurvey {
	p.Lock()
	defer p.Unlock()
	return p.byEnv[env]
}

func (p *recentProblems) keep(env webhook.Environment, survey finishedSurvey) {
	p.Lock()
	defer p.Unlock()
	if p.byEnv == nil {
		p.byEnv = map[webhook.Environment]finishedSurvey{}
	}
	if delete(p.byEnv, env); len(survey.found) > manyProblems {
		p.byEnv[env] = survey
	}
}

// recentOr returns what look has lately found in the survey's environment, or calls it. Others share the result, so the
// caller must not change it.
func (v *survey) recentOr(look func() ([]problem, error)) ([]problem, error) {
	if v.tenants != nil || v.mustBeNew {
		return look()
	}
	// A clock that has stepped back must not prolong a list's life.
	if last := v.store.recentProblems.of(v.env); v.now.Sub(last.at).Abs() < recentProblemsLife {
		return last.found, nil
	}
	found, err := look()
	if err == nil {
		v.store.recentProblems.keep(v.env, finishedSurvey{v.now, found})
	}
	return found, err
}
