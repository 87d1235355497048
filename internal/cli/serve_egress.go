package cli

import "github.com/chasqui-hooks/chasqui/internal/guard"

type egressFlag struct{}

func (egressFlag) applyEgress(*guard.Policy) error { return nil }
