//go:build linux

package docs

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/acmetest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

// shopkeeper follows the shop's page on a new machine, with the example shop in Python behind HTTPS.
type shopkeeper struct {
	*operator
	machine
	chat                 *servertest.Receiver
	shopAddress, payment string
	local                *strings.Replacer // puts the test's own URLs, secrets and ids in a page
}

// The commands run as written, but for the other parties' URLs, the secrets and the root of the system's paths.
func newShopkeeper(t *testing.T) shopkeeper {
	for _, program := range []string{"curl", "python3"} {
		if _, err := exec.LookPath(program); err != nil {
			testdb.Skip(t, program+" is not installed")
		}
	}
	k := shopkeeper{
		operator: &operator{t: t, dir: t.TempDir(), stripe: providertest.Stripe(providertest.Options{})},
		machine:  newMachine(t), chat: servertest.Receive(t, http.StatusOK), shopAddress: servertest.FreeAddress(t),
	}
	provider := httptest.NewServer(k.stripe)
	t.Cleanup(provider.Close)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: k.shopAddress}))
	t.Cleanup(front.Close)
	k.payment, _ = k.stripe.Begin(providertest.Sale{
		Flow: providertest.Checkout, Amount: 5000, Currency: "USD", Reference: "A-1",
	})
	checkout, err := filepath.Abs("..")
	servertest.Must(t, err)
	servertest.Must(t, os.Symlink(checkout+"/deploy", k.dir+"/deploy"))

	authority := acmetest.Start(t)
	roots := append([]byte(read(t, authority.RootsFile)),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})...)
	servertest.Must(t, os.WriteFile(k.root+"/roots.pem", roots, 0o600))
	k.env = append(os.Environ(), authority.Env()...)
	tunnel := tunnelTo(t, authority.HTTPSAddress)
	k.env = append(k.env, "https_proxy="+tunnel, "HTTPS_PROXY="+tunnel, "no_proxy=127.0.0.1", "NO_PROXY=127.0.0.1",
		"CHASQUI_LISTEN="+servertest.FreeAddress(t))
	k.env = append(k.env, "PATH="+k.root+"/usr/local/bin:"+os.Getenv("PATH"), "CHASQUI_MASTER_KEY=",
		"SSL_CERT_FILE="+k.root+"/roots.pem", "CURL_CA_BUNDLE="+k.root+"/roots.pem",
		"CHASQUI_ALLOW_NETWORK=127.0.0.0/8", "CHASQUI_SOURCES_CREATE_RECONCILE_BASE_URL="+provider.URL)
	k.local = strings.NewReplacer(
		"go build -o chasqui", "go build -C '"+checkout+"' -o \"$PWD/chasqui\"",
		"https://shop.example", front.URL,
		"https://hooks.slack.com/services/YOURS", k.chat.URL, "whsec_YOURS", providertest.Secret,
		"rk_live_YOURS", providertest.Token, "cs_live_YOURS", k.payment,
	)
	k.turnTo("README.md")
	return k
}

// turnTo makes a page's commands the next steps.
func (k shopkeeper) turnTo(page string) {
	k.checkAllTried()
	k.steps = captures("(?s)```sh\n(.*?)```", k.local.Replace(k.moved(read(k.operator.t, "shop/"+page))))
}

func (k shopkeeper) checkAllTried() {
	if len(k.steps) > 0 {
		k.operator.t.Errorf("these steps were not tried: %q", k.steps)
	}
}

// tunnelTo returns the URL of a proxy that finds every name at one address. It stands in for the domain's DNS record.
func tunnelTo(t *testing.T, address string) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server, err := new(net.Dialer).DialContext(r.Context(), "tcp", address)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		visitor, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer visitor.Close()
		// The visitor reports a tunnel that breaks.
		_, _ = io.WriteString(visitor, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, visitor) }()
		_, _ = io.Copy(visitor, server)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func (k shopkeeper) start(t *testing.T, script string) *servertest.Process {
	process := servertest.NewProcess(t, "bash", "-c", "exec "+script)
	process.Env = k.env
	process.Start()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(process.Log())
		}
	})
	return process
}

// pay pays the order at the provider, which sends its webhooks to the server's public address.
func (k shopkeeper) pay() {
	for _, news := range k.stripe.Apply(k.payment, providertest.Transition{To: providertest.Paid}) {
		k.set("SIGNATURE", news.Header(time.Now()).Get("Stripe-Signature"))
		k.set("BODY", string(news.Body))
		k.run(`curl -fsS "$CHASQUI_URL/in/stripe" -H "Stripe-Signature: $SIGNATURE" --data-binary "$BODY"`)
	}
}

func TestShopPageLeadsToAPaidOrder(t *testing.T) {
	k := newShopkeeper(t)
	k.step()
	k.step("systemctl enable --now chasqui chasqui-backup.timer")
	k.server = k.start(t, k.service("chasqui", "ExecStart"))
	k.runKeeping(k.nextStep(), "CHASQUI_URL", "CHASQUI_KEY")

	k.set("WEBHOOK_SECRET", captures(`(whsec_\S{32,})`, k.runKeeping(k.nextStep(), "SHOP_KEY"))[0])
	_, port, _ := strings.Cut(k.shopAddress, ":")
	k.start(t, "env PORT="+port+" SHOP_DB="+k.root+"/shop.db CHASQUI_KEY=$SHOP_KEY python3 ../examples/python/shop.py")
	shop := "curl -s --retry 30 --retry-delay 1 --retry-connrefused http://" + k.shopAddress + "/orders"
	k.run(shop)
	k.step("order.reconciled", "204")

	k.step(`"state":"open"`)
	k.pay()
	k.await(shop+"/A-1", `{"state": "paid", "shipments": 1}`)
	k.step("paid", "50.00 USD")
	k.run(shop+` -f -d '{"reference": "A-2", "amount": 100, "currency": "USD"}'; chasqui orders show A-2`, "open")

	masterKey := strings.TrimSpace(read(t, k.root+"/var/lib/chasqui/chasqui.db.key"))
	k.step("The chat has taken the test alert", "systemctl start chasqui-backup", masterKey)
	if alert := string(k.chat.Next().Body); !strings.Contains(alert, "this is a test") {
		t.Errorf("the chat got %s", alert)
	}
	k.checkBackup(t)
	k.run("chasqui status", "No problems")

	k.followPayments()
	k.followBooks()
	k.followRunning(t, shop)
	k.checkAllTried()
}

func (k shopkeeper) followPayments() {
	k.turnTo("payments.md")
	k.step("payment.reconciled")
	k.step(`"reference":"A-1"`)
	k.step("50.00")
}

// followBooks imports a payment, and compares a file that agrees on one order and not on another.
func (k shopkeeper) followBooks() {
	k.run(`printf 'payment,order\n%s,A-0\n' ` + k.stripe.Create(5000).PaymentID + ` > orders.csv
		printf 'order,total,state\nA-1,50.00,PAGADO\nA-2,1.00,PAGADO\n' > january.csv`)
	k.turnTo("old-payments.md")
	k.step()
	k.await("chasqui payments list", "A-0")

	k.turnTo("finance.md")
	k.run("! {\n"+k.nextStep()+"} > differences; ! grep A-1 differences && cat differences", "A-2", "differs")
	k.step()
}

// followRunning restores the backup from before an order that the shop has shipped, which must not ship again.
func (k shopkeeper) followRunning(t *testing.T, shop string) {
	lost, _ := k.stripe.Begin(providertest.Sale{
		Flow: providertest.Checkout, Amount: 5000, Currency: "USD", Reference: "A-3",
	})
	k.turnTo("running.md")
	k.step("No problems")
	k.step("systemctl restart chasqui")
	restore, putAgain := k.nextStep(), strings.ReplaceAll(k.nextStep(), k.payment, lost)
	k.stripe.Apply(lost, providertest.Transition{To: providertest.Paid})
	k.run(putAgain)
	k.await(shop+"/A-3", `{"state": "paid", "shipments": 1}`)

	k.server.Kill()
	k.set("BACKUP", k.run(k.moved("ls /var/lib/chasqui-backups/chasqui-2*.db")))
	k.run(restore)
	k.start(t, k.service("chasqui", "ExecStart"))
	k.run(`curl -fsS --retry 60 --retry-delay 1 --retry-all-errors "$CHASQUI_URL/readyz"`)
	k.refused("chasqui orders show A-3", "404")
	k.run(putAgain)
	k.step("No problems")
	k.await(`chasqui events list --type order.reconciled --status succeeded --json | grep A-3 || true`, `"paid"`)
	k.run(shop+"/A-3", `"shipments": 1}`)
}

// checkBackup runs the timer's service beside two earlier backups, of which the older must go.
func (k shopkeeper) checkBackup(t *testing.T) {
	backUp, afterwards := k.service("chasqui-backup", "ExecStart"), k.service("chasqui-backup", "ExecStopPost")
	k.run(k.moved("cd /var/lib/chasqui-backups; touch -d '8 days ago' chasqui-old.db; " +
		"touch -d '6 days ago' chasqui-kept.db"))
	k.run(backUp+" && SERVICE_RESULT=success "+afterwards, "Keep the master key too")
	if k.chat.Unread() > 0 {
		t.Errorf("after a good backup the chat got %s", k.chat.Next().Body)
	}
	servertest.Must(t, os.WriteFile(k.root+"/alert-url", []byte(k.chat.URL+"\r\n"), 0o600))
	fromFile := strings.Replace(afterwards, " /bin/sh ",
		" CHASQUI_ALERT_URL= CHASQUI_ALERT_URL_FILE="+k.root+"/alert-url /bin/sh ", 1)
	for _, script := range []string{afterwards, fromFile} {
		k.run("SERVICE_RESULT=exit-code " + script)
		if alert := string(k.chat.Next().Body); !strings.Contains(alert, "backup of Chasqui has failed") {
			t.Errorf("after a failed backup the chat got %s", alert)
		}
	}
	k.run(k.moved("cd /var/lib/chasqui-backups; ls chasqui-kept.db; test ! -e chasqui-old.db; "+
		"chasqui keys list --db chasqui-2*.db"), "(operator)")

	s, err := store.OpenCurrent(t.Context(), k.root+"/var/lib/chasqui/chasqui.db")
	servertest.Must(t, err)
	defer s.Close()
	reached, err := s.Milestones(t.Context())
	if err != nil || !reached[store.BackupMade] || !reached[store.AlertDelivered] {
		t.Errorf("the console would tick only %v (%v)", reached, err)
	}
}
