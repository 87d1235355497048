package outbound

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// privateDomains are the endings that public DNS never resolves.
var privateDomains = []string{".local", ".localdomain", ".internal", ".lan", ".home.arpa"}

// isPrivateName reports whether a host's name has such an ending, or no dot.
func isPrivateName(name string) bool {
	return name != "" && !strings.Contains(name, ".") ||
		slices.ContainsFunc(privateDomains, func(domain string) bool { return strings.HasSuffix(name, domain) })
}

// Warnings says why calls to a target will probably fail, as far as its URL tells without resolving it.
func (p AddressPolicy) Warnings(field string, target Target, reader Audience) []webhook.Warning {
	var warnings []webhook.Warning
	warn := func(phrase string, values ...any) {
		warnings = append(warnings, webhook.Warn(field, phrase, values...))
	}
	r := p.reach(target)
	address, err := netip.ParseAddr(target.URL.Hostname())
	switch name := strings.TrimSuffix(strings.ToLower(target.URL.Hostname()), "."); {
	case err == nil:
		// Check let this address through when it was set, but the server's flags can have changed since.
		if blocked := p.judge(r, address); blocked != nil {
			warn("cannot be called: %s", blocked.tell(reader))
		}
	case name == "localhost" || strings.HasSuffix(name, ".localhost"):
		blocked := p.judge(r, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
		if blocked != nil && p.judge(r, netip.IPv6Loopback()) != nil {
			warn("localhost is the machine that sends the request: %s", blocked.tell(reader))
		}
	case isPrivateName(name):
		if !r.allowed || len(p.Allowed) == 0 {
			warn("the host name looks like one of a private network, where %s", r.refusalInside().tell(reader))
		}
	case !r.public:
		warn("%s; use https unless the host is on the sender's own network", plainToPublic.tell(reader))
	}
	switch scheme, port := target.URL.Scheme, target.URL.Port(); {
	case scheme == "http" && port == "443":
		warn("port 443 usually speaks https, not http")
	case scheme == "https" && port == "80":
		warn("port 80 usually speaks http, not https")
	}
	return warnings
}
