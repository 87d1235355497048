//go:build unix

package docs

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

func TestRunbooks(t *testing.T) {
	program := servertest.Build(t, "cmd/chasqui")
	runbooks := map[string]func(*operator){
		"A bad deploy": badDeploy, "Your own outage": ownOutage, "Restoring a backup": restore,
		"An endpoint's secret": leakedEndpointSecret, "A source's secret": leakedSourceSecret,
		"An API key": leakedKey, "A provider's token": leakedToken, "The master key": leakedMasterKey,
	}
	for _, heading := range captures(`(?m)^##+ (.+)\n\n[^#]`, read(t, "operator/runbooks.md")) {
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			if runbooks[heading] == nil {
				t.Fatal("no test follows this runbook")
			}
			runbooks[heading](newOperator(t, program, heading))
		})
	}
}

func badDeploy(o *operator) {
	o.publish("sent:pay_1")
	o.receives("sent:pay_1")
	o.step("live are held")
	o.publish("waiting:pay_2")
	o.step("Would retract 2 events")
	o.set("COUNT", "2")
	o.step("Retracted 2 events")
	o.write("corrections.jsonl", "right:pay_1")
	o.step()
	o.step("No problems")
	o.receives("right:pay_1")
	o.receivesNoMore()
	o.run("cat tell.csv; ! grep waiting tell.csv", "acme,,shop,sent:pay_1")
}

func ownOutage(o *operator) {
	o.run("chasqui endpoints update shop --status disabled")
	o.publish("missed:pay_1")
	o.server.Kill()
	o.serve("chasqui serve")
	o.write("unconfirmed.jsonl", "missed:pay_1", "unconfirmed:pay_2")
	o.step()
	o.step("Disabled", "shop")
	o.step()
	o.step("Sending 2 deliveries")
	o.receives("missed:pay_1", "unconfirmed:pay_2")
	unheard := o.stripe.Create(5000).PaymentID
	o.step("No problems")
	o.await("chasqui payments list --tenant acme", unheard)
}

func restore(o *operator) {
	const removals = `chasqui keys revoke "$KEY_ID"
		chasqui retract --since "$WRONG_SINCE" --reason wrong
		chasqui payments erase pay_1 --tenant acme --reason asked
		chasqui tenants delete gone --yes`
	o.publish("erased:pay_1")
	o.receives("erased:pay_1")
	o.receivesNoMore()
	o.set("OLD_KEY", o.run("chasqui keys create --env live --name old"))
	o.set("KEY_ID", captures(`(key_\w+).* old\n`, o.run("chasqui keys list"))[0])
	o.run("chasqui tenants put gone --name Gone; chasqui hold")
	o.mark("WRONG_SINCE")
	o.publish("wrong:pay_2")
	o.mark("SINCE")
	o.set("BACKUP", "backup.db")
	o.run(`chasqui db backup "$BACKUP"` + "\n" + removals)
	o.mark("WRONG_UNTIL")
	o.set("COUNT", "1")
	oldShop := o.shop
	o.shop = servertest.Receive(o.t, http.StatusOK)
	o.set("NEW_URL", o.shop.URL)

	o.step()
	o.run("cat redo.csv retractions.jsonl", "key.revoke", "tenant.delete", "erase", `"events":1`, `"created_at"`)
	o.server.Kill()
	o.step()
	o.step("Revoked")
	o.serve(o.nextStep())
	o.refused(`chasqui tenants list --key "$OLD_KEY"`, "401")
	o.run("chasqui tenants list; chasqui payments show pay_1 --tenant acme", "gone", `"from"`)
	o.step()
	o.run(`[ "$(chasqui endpoints secret shop)" = "$ENDPOINT_SECRET" ]`)
	o.write("since-backup.jsonl", "lost:pay_3")
	order, _ := o.stripe.Begin(providertest.Sale{Amount: 5000})
	o.run("echo " + order + " > payments.txt")
	o.step()
	o.step("Retracted 1 event")
	o.step("Lifted the hold of live", "No problems")

	o.await("chasqui events list --type payment.reconciled --status succeeded", order)
	o.await("chasqui events list --status succeeded", "lost:pay_3")
	o.run(`! (chasqui tenants list; chasqui payments show pay_1 --tenant acme) | grep -E 'gone|"from"'`)
	for o.shop.Unread() > 0 {
		if got := o.shop.Next(); strings.HasPrefix(got.ID, "wrong") {
			o.t.Errorf("the retracted %s was sent", got.ID)
		}
	}
	if oldShop.Unread() > 0 {
		o.t.Errorf("the old URL got %s", oldShop.Next().ID)
	}
}

func leakedEndpointSecret(o *operator) {
	o.step("whsec_")
	o.shop.Status.Store(http.StatusUnauthorized)
	o.publish("refused:pay_1")
	o.await("chasqui events list --status failed", "refused:pay_1")
	for o.shop.Unread() > 0 {
		if signatures := strings.Fields(o.shop.Next().Header.Get("Webhook-Signature")); len(signatures) != 1 {
			o.t.Errorf("the leaked secret still signs: %q", signatures)
		}
	}
	o.shop.Status.Store(http.StatusOK)
	o.step("Sending 1 delivery")
	o.receives("refused:pay_1")
	o.step("refused:pay_1")
}

func leakedSourceSecret(o *operator) {
	const send = `chasqui sample paid --live --provider stripe --to "$CHASQUI_URL/in/stripe" --secret `
	o.step()
	o.refused(send+providertest.Secret, "401")
	o.run(send + `"$SOURCE_SECRET"`)
	o.step()
	o.step("payment_intent.succeeded")
}

func leakedKey(o *operator) {
	o.set("LEAKED_KEY", o.run("chasqui keys create --env live"))
	o.run(`chasqui endpoints secret shop --key "$LEAKED_KEY"`)
	id := captures(`Revoked (key_\w+)`, o.step("Revoked"))[0]
	o.refused(`chasqui endpoints list --key "$LEAKED_KEY"`, "401")
	o.set("NEW_KEY", o.step())
	o.write("events.jsonl", "new:pay_1")
	o.run(`chasqui publish events.jsonl --tenant acme --key "$NEW_KEY"`)
	if log := o.step(); len(captures(`(`+id+`).*secret`, log)) != 1 {
		o.t.Errorf("the log does not say that %s has read a secret:\n%s", id, log)
	}
}

func leakedToken(o *operator) {
	o.run("chasqui sources update stripe --reconcile-token sk_test_revoked")
	o.refused("chasqui sources test stripe", "401")
	o.set("PROVIDER_TOKEN", providertest.Token)
	o.step()
}

func leakedMasterKey(o *operator) {
	o.run("cp chasqui.db.key leaked.key")
	o.step()
	o.publish("during:pay_1")
	o.receives("during:pay_1")
	o.server.Kill()
	o.run("chasqui db rekey")
	o.step()
	o.refused("CHASQUI_MASTER_KEY_FILE=leaked.key chasqui serve --db after-rekey.db", "master key")
	o.serve("chasqui serve")
	o.run("chasqui endpoints secret shop", "whsec_")
}
