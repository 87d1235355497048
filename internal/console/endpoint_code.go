package console

import (
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/signing/snippet"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// verification is what a merchant needs in order to verify an endpoint's webhooks.
type verification struct {
	webhook.Signature
	Timed bool
	Code  []code
}

// code is a function that verifies, in one programming language.
type code struct {
	snippet.Language
	Text string
}

// Verification describes the endpoint's format, and writes the code for it.
func (p endpointPage) Verification() (verification, error) {
	format, err := signing.NewFormat(p.Verify.FormatSettings)
	if err != nil {
		return verification{}, err
	}
	how := verification{Signature: format.Settings.Signature, Timed: format.Recipe().Time != nil}
	for _, language := range snippet.Languages {
		text, err := snippet.Write(format, language.Name)
		if err != nil {
			return verification{}, err
		}
		how.Code = append(how.Code, code{language, text})
	}
	return how, nil
}
