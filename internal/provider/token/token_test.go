package token_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/testkit/canned"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	secret   = "a-token-of-enough-length"
	previous = "the-token-before-that-one"
	body     = `{"id":"e","type":"paid"}`
)

func basic(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }

func TestOnlyTheWholeTokenIsAccepted(t *testing.T) {
	const settings = `{"provider":"token","token":{"header":"authorization","id_field":"id"}}`
	plain, withBasic := canned.Source(t, settings, secret, previous), canned.Source(t, settings, basic("u:"+secret))
	for _, c := range []struct {
		source      *catalog.Adapter
		given, want string
	}{
		{plain, secret, "e|paid|"},
		{plain, previous, "e|paid|"},
		{plain, "", "unsigned"},
		{plain, secret[:20], "wrong_secret"},
		{plain, secret + "x", "wrong_secret"},
		{plain, strings.ToUpper(secret), "wrong_secret"},
		{plain, basic("u:" + secret), "wrong_format"},
		{withBasic, basic("u:" + secret), "e|paid|"},
		{withBasic, "basic" + basic("u:" + secret)[5:], "e|paid|"},
		{withBasic, basic("v:" + secret), "wrong_secret"},
	} {
		canned.Want(t, c.given, canned.Receive(t, c.source, canned.Request(body, "Authorization", c.given)), c.want)
	}
	canned.Want(t, "no body", canned.Receive(t, plain, canned.Request("", "Authorization", "x")), "wrong_secret")
}

func TestTheTokenIsNotKeptWhereverItComes(t *testing.T) {
	source := canned.Source(t, `{"provider":"token","token":{"header":"X-Key"},"keep_headers":["X-Copy","X-Shop"]}`,
		secret)
	arrivals, err := source.Receive(t.Context(), canned.Request(`{"echo":"`+secret+`"}`,
		"X-Key", secret, "X-Copy", "key="+secret, "X-Shop", "7", "Content-Type", "application/json"))
	if err != nil {
		t.Fatal(err)
	}
	got := arrivals[0]
	canned.Want(t, "the event", fmt.Sprintf("%s %s %v", got.ContentType, got.Body, got.Headers),
		`application/json {"echo":"xxxxx"} map[X-Copy:key=xxxxx X-Shop:7]`)
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	for _, c := range []struct{ header, kept, secret, want string }{
		{"X-Key", "X-Shop", secret, ""},
		{"X-Key", "X-Shop", basic(secret + ":"), ""},
		{"X-Key", "x-key", secret, "keep_headers[0]"},
		{"", "X-Shop", secret, "token.header"},
		{"X Key", "X-Shop", secret, "token.header"},
		{"content-type", "X-Shop", secret, "token.header"},
		{"X-Key", "X-Shop", "fifteen-letters", "could be guessed"},
		{"X-Key", "X-Shop", "Bearer fifteen-letters", "could be guessed"},
		{"X-Key", "X-Shop", basic("a-long-name-of-a-shop:1234"), "could be guessed"},
		{"X-Key", "X-Shop", "Basic u:" + secret, "in base64"},
	} {
		err := catalog.Validate(webhook.SourceSettings{
			Provider: "token", Token: &webhook.FixedToken{Header: c.header}, KeepHeaders: []string{c.kept},
		}, c.secret)
		if said := fmt.Sprint(err); (err == nil) != (c.want == "") || !strings.Contains(said, c.want) ||
			strings.Contains(said, c.secret) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
