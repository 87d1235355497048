package banks_test

import (
	"crypto/x509"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func onEachProxy(t *testing.T, test func(t *testing.T, scheme string, proxy *banktest.Program)) {
	t.Run("tinyproxy", func(t *testing.T) {
		t.Parallel()
		test(t, "http", banktest.Tinyproxy(t, ""))
	})
	t.Run("microsocks", func(t *testing.T) {
		t.Parallel()
		test(t, "socks5", banktest.Microsocks(t))
	})
}

// startBehind returns a server that uses a proxy, and a function that reads its log.
func startBehind(t *testing.T, scheme, password string, proxy *banktest.Program) (node, func() string) {
	parsed, err := outbound.ParseProxy(scheme + "://" + banktest.ProxyUser + ":" + password + "@" + proxy.Address)
	servertest.Must(t, err)
	file, err := os.Create(banktest.Save(t, ""))
	servertest.Must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	n := start(t, func(c *server.Config) {
		c.Policy.Proxy, c.Log =
			parsed, slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	return n, func() string {
		text, _ := os.ReadFile(file.Name())
		if strings.Contains(string(text), password) {
			t.Errorf("the log has the proxy's password:\n%s", text)
		}
		return string(text)
	}
}

func TestEveryRequestLeavesFromTheProxysAddress(t *testing.T) {
	onEachProxy(t, func(t *testing.T, scheme string, proxy *banktest.Program) {
		n, _ := startBehind(t, scheme, banktest.ProxyPassword, proxy)
		bank, root := banktest.NewBank(t), banktest.NewAuthority(t)
		named := root.Issue("bank", func(c *x509.Certificate) {
			c.IPAddresses, c.DNSNames = nil, []string{"localhost"}
		})
		secure, own := "https://"+banktest.Nginx(t, named, root, bank.URL).Address, identity(root, root.Issue("shop"))
		n.put("plain", settings{URL: bank.URL + "/plain", OAuth: bank.Client()})
		n.want("plain", "200")
		n.put("named", settings{URL: strings.Replace(secure, "127.0.0.1", "localhost", 1) + "/named", TLS: own})
		n.want("named", "200")
		n.put("unnamed", settings{URL: secure, TLS: own})
		n.want("unnamed", "TLS: the certificate is for another host name")
		n.addSource(bank, bank.Client())
		n.lookUp()

		for _, path := range []string{"/plain", "/token", "/named", "/payments"} {
			r := bank.Requests(path)[0]
			if !strings.Contains(r.RemoteAddr+r.Header.Get("X-From"), banktest.ProxyAddress) ||
				r.Header.Get("Proxy-Authorization") != "" {
				t.Errorf("%s came from %s with %v", path, r.RemoteAddr, r.Header)
			}
		}
	})
}

func TestTargetsFailureBehindAProxyIsTheEndpoints(t *testing.T) {
	onEachProxy(t, func(t *testing.T, scheme string, proxy *banktest.Program) {
		n, _ := startBehind(t, scheme, banktest.ProxyPassword, proxy)
		closed := "http://" + servertest.FreeAddress(t)
		n.put("closed", settings{URL: closed})
		n.want("closed",
			map[string]string{
				"http":   "unreachable: the egress proxy could not connect",
				"socks5": "refused: the egress proxy found nothing",
			}[scheme])
		n.put("hung", settings{
			URL: servertest.Receive(t, 0).URL, Timeout: new(webhook.Duration(100 * time.Millisecond)),
		})
		n.want("hung", "timeout")
		n.asMerchant().put("inside",
			settings{URL: strings.Replace(closed, "http://127.0.0.1", "https://localhost", 1)})
		n.want("inside", "blocked address: the address is not public")
	})
}

func TestProxysRefusalIsNamedAndSpendsNoneOfTheSchedule(t *testing.T) {
	for _, rule := range []string{"ConnectPort 443", "Deny 127.0.0.1"} {
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			n, _ := startBehind(t, "http", banktest.ProxyPassword, banktest.Tinyproxy(t, rule))
			n.put("bank", settings{URL: banktest.NewBank(t).URL, Schedule: servertest.Quick[:1]})
			event := n.publish(webhook.Target{EndpointID: "bank"})
			n.wantOf(event, "blocked address: the egress proxy has rules")
			servertest.Eventually(t, "it outlives its schedule", func() bool {
				return n.delivery(event).AttemptCount > 2
			})
		})
	}
}

func TestEndpointsOwnRefusalIsNotTheProxys(t *testing.T) {
	onEachProxy(t, func(t *testing.T, scheme string, proxy *banktest.Program) {
		n, _ := startBehind(t, scheme, banktest.ProxyPassword, proxy)
		for _, status := range []int{403, 407} {
			n.put(asJSON(status), settings{URL: servertest.Receive(t, status).URL})
			n.want(asJSON(status), asJSON(status))
		}
	})
}

func TestProxyThatIsDownSpendsNoAttempts(t *testing.T) {
	onEachProxy(t, func(t *testing.T, scheme string, proxy *banktest.Program) {
		n, log := startBehind(t, scheme, banktest.ProxyPassword, proxy)
		bank := banktest.NewBank(t)
		n.put("plain", settings{URL: bank.URL, Schedule: servertest.Quick})
		n.put("oauth", settings{URL: bank.URL, Schedule: servertest.Quick, OAuth: bank.Client()})
		proxy.Stop()
		began := time.Now()
		events := []string{
			n.publish(webhook.Target{EndpointID: "plain"}), n.publish(webhook.Target{EndpointID: "oauth"}),
		}
		servertest.Eventually(t, "each was tried twice", func() bool {
			return strings.Count(log(), "the egress proxy cannot be reached") >= 4
		})
		if took, warnings := time.Since(began), strings.Count(log(), "level=WARN"); took < 900*time.Millisecond ||
			warnings < 1 || warnings > 1+int(took/(10*time.Second)) {
			t.Errorf("that took %s, with %d warnings", took, warnings)
		}
		proxy.Start()
		for _, event := range events {
			n.wantOf(event, "200")
		}
	})
}

func TestWrongProxySettingsSpendNoAttempts(t *testing.T) {
	onEachProxy(t, func(t *testing.T, scheme string, proxy *banktest.Program) {
		otherScheme := map[string]string{"http": "socks5", "socks5": "http"}[scheme]
		for _, c := range [][3]string{
			{scheme, "wrong-password", "needs another user and password"},
			{otherScheme, banktest.ProxyPassword, "not in the protocol"},
		} {
			n, log := startBehind(t, c[0], c[1], proxy)
			n.put("bank", settings{URL: banktest.NewBank(t).URL})
			event := n.publish(webhook.Target{EndpointID: "bank"})
			servertest.Eventually(t, "the cause is logged", func() bool {
				return strings.Contains(log(), "endpoint=bank")
			})
			if !strings.Contains(log(), "does not count") || !strings.Contains(log(), c[2]) ||
				n.delivery(event).AttemptCount > 0 {
				t.Errorf("want %q and no attempt:\n%s", c[2], log())
			}
		}
	})
}
