package outbound

import (
	"net/http"
	"testing"
)

func TestChallengeIsToldFromAnAnswer(t *testing.T) {
	page := http.Header{"Content-Type": {"text/html"}}
	for name, c := range map[string]struct {
		header http.Header
		body   string
		want   bool
	}{
		"a header of AWS":      {http.Header{"X-Amzn-Waf-Action": {"challenge"}}, "", true},
		"a redirect in a page": {page, `<meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=/">`, true},
		"the receiver's page":  {page, "<html>Thank you. This form is protected by a captcha.</html>", false},
		"nothing":              {http.Header{}, "", false},
	} {
		if got := isChallenge(c.header, c.body); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
