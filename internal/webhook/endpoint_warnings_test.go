package webhook_test

import (
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestWarningsAboutSettings(t *testing.T) {
	const hook = "https://shop.example/hook"
	for want, settings := range map[string]webhook.EndpointSettings{
		"punctuation":      {URL: hook + "."},
		"sentence":         {URL: hook + ")"},
		"copied from":      {URL: hook + "'"},
		"parameters":       {URL: hook + "%3Ft=hunter"},
		"pasted twice":     {URL: hook + hook},
		"invisible":        {URL: hook, Headers: webhook.Headers{"X-Key": "hunter\u200b"}},
		"real value":       {URL: hook, Headers: webhook.Headers{"Authorization": "Bearer xxxxx"}},
		"HTML":             {URL: hook + "?a=1&amp;t=hunter"},
		"placeholder":      {URL: hook + "/%7Bshop%7D"},
		"browser":          {URL: hook + "/../other"},
		"starts with ?":    {URL: hook + "&t=hunter"},
		"space":            {URL: hook + " "},
		"never sent":       {URL: hook + "#hunter"},
		"has the mask":     {URL: "https://u:xxxxx@shop.example"},
		"sent as the text": {URL: hook, Headers: webhook.Headers{"X-Key": webhook.Mask}},
		"replaces":         {URL: "https://u:hunter@shop.example", Headers: webhook.Headers{"authorization": "hunter"}},
		"may mean amount":  {URL: hook, Filter: []webhook.Condition{{Field: "data.amount"}, {Field: "data.object.id"}}},
		"name of a field":  {URL: hook, Filter: []webhook.Condition{{Field: "country not"}}},
		"timeout":          {URL: hook, Timeout: new(webhook.MinGap)},
	} {
		if got := webhook.WarningTexts(settings.Warnings()); len(got) != 1 || !strings.Contains(got[0], want) ||
			strings.Contains(got[0], "hunter") {
			t.Errorf("got %q, want one with %q", got, want)
		}
	}
	sound := webhook.EndpointSettings{
		URL: "https://u:p@shop.example/.well-known/a.php?a=1&b=(2)", Headers: webhook.Headers{"X-Key": "1"},
	}
	if got := sound.Warnings(); got == nil || len(got) > 0 {
		t.Errorf("got %#v, want an empty list", got)
	}
}
