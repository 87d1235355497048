package outbound

import (
	"net/http"
	"slices"
	"strings"
)

// challengeHeaders are those with which the firewalls of SiteGround, AWS, Cloudflare and Vercel mark a challenge.
var challengeHeaders = []string{"Sg-Captcha", "X-Amzn-Waf-Action", "Cf-Mitigated", "X-Vercel-Mitigated"}

// challengeTexts are found near the start of the challenges of SiteGround, Imunify360, Imperva, Sucuri and of hosts
// that use nginx's testcookie module, which can come without such a header.
var challengeTexts = []string{
	"/.well-known/sgcaptcha/", "Imunify360 bot-protection", "<title>One moment, please...</title>",
	"Incapsula incident ID", "sucuri_cloudproxy_js", "slowAES.decrypt(",
}

// isChallenge reports whether an answer came from a firewall that takes the sender for a bot, and not from the receiver.
func isChallenge(header http.Header, body string) bool {
	return slices.ContainsFunc(challengeHeaders, func(name string) bool { return len(header[name]) > 0 }) ||
		slices.ContainsFunc(challengeTexts, func(text string) bool { return strings.Contains(body, text) })
}
