package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestKeysBesideARunningServer(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, db string) {
		p, keys := platformOn(t, db), local(t).with("--db", db)
		p.ok("endpoints create http://127.0.0.1:1 --tenant acme --id shop")
		token := keys.ok("keys create --env live --tenant acme --scope read --name books")
		equal(t, "the output is the key alone", regexp.MustCompile(`^chq_live_\w+\n$`).MatchString(token), true)
		reader := p.with("--key", token)
		has(t, reader.ok("endpoints list"), "shop acme")
		has(t, reader.fails("endpoints pause shop"), "scope is read")

		other := asJSON[webhook.Key](keys, "keys create")
		listed := keys.ok("keys list")
		has(t, listed, "live acme read", "books", other.ID+" test (operator) full")
		lacks(t, listed, "chq_")
		lacks(t, keys.ok("keys list --env live")+keys.ok("keys list --tenant acme"), other.ID)

		lacks(t, keys.ok("keys revoke", strings.TrimSpace(token)), "chq_")
		has(t, reader.fails("endpoints list"), "revoked")
		keys.ok("keys revoke", other.ID)
		has(t, p.with("--key", other.Token).fails("endpoints list"), "revoked")
		has(t, keys.fails("keys revoke key_none"), "there is no key")
	})
}

func TestRefusedCommandsCreateNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	for command, want := range map[string]string{
		"keys list":         "there is no database at chasqui.db",
		"keys revoke key_1": "there is no database",
		"keys list --db mysql://u:hunter2@host/db":                   "starts with postgres://",
		"keys create --tenant acme --scope publish":                  "--scope: must be",
		"keys create --tenant a/b":                                   "--tenant: must be",
		"db backup copy.db":                                          "there is no database",
		"db backup copy.db --db postgres://u:hunter2@127.0.0.1:1/db": "pg_dump",
		"db copy --from a.db --to postgres://127.0.0.1:1/db":         "there is no database at a.db",
		"db copy --from a.db --to b.db":                              "--to a URL",
	} {
		message := local(t).fails(command)
		has(t, message, want)
		lacks(t, message, "hunter2")
	}
	files, err := os.ReadDir(".")
	servertest.Must(t, err)
	equal(t, "files", len(files), 0)
}

func TestAPendingDeliverySurvivesBackupAndCopy(t *testing.T) {
	t.Parallel()
	dir, target := t.TempDir(), testdb.Database(t)
	db, backup := filepath.Join(dir, "chasqui.db"), filepath.Join(dir, "backup.db")
	p, receiver := platformOn(t, db), newShop(t, http.StatusOK)
	p.ok("endpoints create --tenant acme --id shop --status paused", receiver.url)
	p.publish("acme", paid("evt_1", "pay_1"))

	u := local(t)
	has(t, u.fails("db copy --from", db, "--to", target), "stop it first")
	has(t, u.ok("db backup", backup, "--db", db), "Keep the master key too")
	has(t, u.fails("db backup", backup, "--db", db), "exists already")
	code, summary, progress := u.run("db copy --from", backup, "--to", target)
	equal(t, "exit code", code, 0)
	has(t, summary+progress, "the counts match", "set CHASQUI_MASTER_KEY to the", "events: 1 row")
	has(t, u.fails("db copy --from", backup, "--to", target), "not empty")

	moved := platformOn(t, target).with("--key", p.node.API.Key)
	moved.ok("endpoints resume shop")
	moved.until("events show evt_1", "delivered")
	has(t, receiver.body("evt_1"), "pay_1")
}

func TestServeAndBackupSayWhichOfDatabaseAndKeyIsMissing(t *testing.T) {
	t.Setenv("CHASQUI_MASTER_KEY", "")
	db := filepath.Join(t.TempDir(), "chasqui.db")
	operator := local(t).with("--db", db)
	serve := func() {
		server := operator.with("--listen", "127.0.0.1:0").start("serve")
		server.await("listening")
		equal(t, "exit code", server.stop(), 0)
	}
	// The address is wrong, so that a server which is not refused for its database fails too, and does not run on.
	refused := func() { has(t, operator.fails("serve --listen 127.0.0.1:-1"), "is missing or empty", "keys create") }
	serve()
	servertest.Must(t, os.Truncate(db, 0))
	refused()
	servertest.Must(t, os.Remove(db))
	refused()
	servertest.Must(t, os.Remove(db+".key")) // Its lock is still there, as with a key from a variable.
	refused()
	operator.ok("keys create")
	has(t, operator.ok("db backup", db+".copy"), "there is no "+db+".key")
	serve()
	t.Setenv("CHASQUI_MASTER_KEY_FILE", db+".other")
	has(t, operator.ok("db backup", db+".second"), "the file that CHASQUI_MASTER_KEY_FILE names")
}

func TestServeKeepsKeysOutOfItsLogAndStopsCleanly(t *testing.T) {
	db, address := filepath.Join(t.TempDir(), "chasqui.db"), servertest.FreeAddress(t)
	operator := local(t).with("--db", db, "--listen", address)
	first := operator.start("serve")
	first.await("listening")
	has(t, first.err.String(), "chasqui keys create")
	lacks(t, first.out.String()+first.err.String(), "chq_")
	lacks(t, local(t).ok("keys list --db", db), "key_")
	key := strings.TrimSpace(local(t).ok("keys create --db", db))
	u := local(t).with("--url", "http://"+address, "--tenant", "acme", "--key", key)
	u.typing(paid("evt_1", "pay_1")).ok("publish")
	has(t, local(t).ok("db backup", db+".copy", "--db", db), db+".key")

	tail := u.start("events tail --json")
	tail.await(`{"id":"evt_1"`)
	equal(t, "exit code", first.stop(), 0)
	tail.await("Waiting for the server")
	second := operator.start("serve")
	second.await("listening")
	lacks(t, second.err.String(), "chasqui keys create")
	u.typing(paid("evt_2", "pay_2")).ok("publish")
	tail.await(`{"id":"evt_2"`)
	equal(t, "lines of the tail", strings.Count(tail.out.String(), "\n"), 2)
}
