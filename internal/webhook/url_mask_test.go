package webhook_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestMaskURL(t *testing.T) {
	for address, want := range map[string]string{
		"https://a.example/@shop":                 "https://a.example/@shop",
		"https://u:hunter@a.example/h?t=hunter&v": "https://u:xxxxx@a.example/h?t=xxxxx&xxxxx",
		"https://hunter@a.example?aHVudGVy==":     "https://xxxxx@a.example?xxxxx",
		"https://a.example/?t=hun=ter;u=2&t=a@b":  "https://a.example/?t=xxxxx&t=xxxxx",
		"https://a.example/?t=hun#ter":            "https://a.example/?t=xxxxx#xxxxx",
		"https://u:12/hunter@a.example/h?t=1":     "https://xxxxx@a.example/h?t=xxxxx",
		"https://u:12#hunter@a.example/h":         "https://xxxxx",
		"http://app:80?to=a@b&hunter":             "http://xxxxx",
		"/login?t=hunter&next=https://app/a@b":    "/login?t=xxxxx&next=xxxxx",
		"https://u:hunter^@a.example/%?t=hunter":  "xxxxx@a.example/%?t=xxxxx",
		"":                                        "",
	} {
		if got := webhook.MaskURL(address); got != want || webhook.MaskURL(got) != got {
			t.Errorf("%s: got %s, and then %s; want %s", address, got, webhook.MaskURL(got), want)
		}
	}
}

func TestAnAttemptHidesEchoesOfItsQuery(t *testing.T) {
	got := webhook.Attempt{
		URL:      "https://a.example/h?a=hunter&b=hunter%2B22&v=1",
		Location: "/again/hunter?session=other",
		Response: "1 error in /h?a=hunter&b=hunter%2B22&v=1: hunter+22, hunter%252B22",
	}.Masked()
	want := webhook.Attempt{
		URL:      "https://a.example/h?a=xxxxx&b=xxxxx&v=xxxxx",
		Location: "/again/xxxxx?session=xxxxx",
		Response: "1 error in /h?a=xxxxx&b=xxxxx&v=xxxxx: xxxxx, xxxxx",
	}
	if got != want || got.Masked() != want {
		t.Errorf("got %+v", got)
	}
}

func TestMasksInAURLStandForTheStoredValues(t *testing.T) {
	const full, userOnly = "https://u:p%2Fw@a.example/h?t=1&t=2&bare", "https://token@a.example/h"
	for _, c := range []struct{ stored, given, want string }{
		{full, webhook.MaskURL(full), full},
		{full, " https://v:xxxxx@A.example:443/new?xxxxx&t=9&t=xxxxx ", "https://v:p%2Fw@A.example:443/new?bare&t=9&t=2"},
		{userOnly, "https://xxxxx@a.example/new", "https://token@a.example/new"},
		{"https://a.example/older#rules ", "https://a.example/older#rules ", "https://a.example/older#rules "},

		{full, "https://u:xxxxx@b.example/h", ""},
		{full, "http://u:xxxxx@a.example/h", ""},
		{full, "https://a.example:8443/h?t=xxxxx", ""},
		{full, "https://a.example/h?other=xxxxx", ""},
		{full, "https://a.example/h?t=xxxxx&t=xxxxx&t=xxxxx", ""},
		{full, "https://xxxxx@a.example/h", ""},
		{userOnly, "https://xxxxx:shown@a.example/h", ""},
		{userOnly, "https://u:xxxxx@a.example/h", ""},
		{"", "https://u:xxxxx@a.example/h", ""},
		{"", "https://a.example/h?t=xxxxx", ""},
	} {
		got, err := webhook.ResolveURL(c.given, c.stored)
		if got != c.want || c.want == "" && !strings.Contains(fmt.Sprint(err), "has the mask") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
