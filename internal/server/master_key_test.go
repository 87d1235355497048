package server_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// wantLostKeys has the node look, and checks that it has this many problems, all about the master key.
func wantLostKeys(n *servertest.Node, want int) {
	n.TB.Helper()
	servertest.Must(n.TB, n.RunChores(n.TB.Context()))
	problems := servertest.Call[webhook.Page[webhook.OpenProblem]](n, http.MethodGet, "/v1/problems", nil).Data
	if len(problems) != want || want > 0 && problems[0].Kind != webhook.ProblemMasterKeyLost {
		n.TB.Fatalf("the problems are %v, want %d", problems, want)
	}
}

// putKey renames the file into place, so that the node's own timer never reads half of it.
func putKey(t *testing.T, path, key string) {
	servertest.Must(t, os.WriteFile(path+".put", []byte(key+"\n"), 0o600))
	servertest.Must(t, os.Rename(path+".put", path))
}

func rekeyBeside(t *testing.T, n *servertest.Node, db string, next, old string) {
	s, err := store.OpenCurrent(t.Context(), db)
	servertest.Must(t, err)
	defer s.Close()
	_, err = s.Unlock(t.Context(), servertest.Keys(t, next, old))
	servertest.Must(t, err)
	_, err = s.Rekey(t.Context(), webhook.Actor{ID: "test"}, func() error { return n.Store.FollowKeys(t.Context()) })
	servertest.Must(t, err)
}

func TestALostKeyFileIsAProblemAtOnceAndItsKeyIsRescued(t *testing.T) {
	r, db := newChatRig(t), migrated.SQLite(t)
	file := vault.KeyFile(db)
	putKey(t, file, servertest.MasterKey)
	withKeyFile := func(c *server.Config) { c.MasterKeys, c.AlertURL = nil, nil }
	n := r.start(db, withKeyFile)
	for _, lose := range []func(){
		func() { servertest.Must(t, os.Remove(file)) },
		func() { putKey(t, file, vault.NewKey()) },
		func() { putKey(t, file, "") },
	} {
		lose()
		wantLostKeys(n, 1)
		copies, _ := filepath.Glob(file + ".rescued-*Z")
		if len(copies) != 1 || !strings.Contains(r.log.String(), copies[0]) {
			t.Fatalf("the copies are %v, after:\n%s", copies, r.log.String())
		}
		servertest.Must(t, os.Rename(copies[0], file))
		wantLostKeys(n, 0)
	}
	if strings.Contains(r.log.String(), servertest.MasterKey) {
		t.Error("the log has the key")
	}
	servertest.Must(t, n.Stop())
	wantLostKeys(r.start(db, withKeyFile), 0)
}

func TestAChangeOfKeysBesideTheServerIsNoProblem(t *testing.T) {
	r, db, next := newChatRig(t), migrated.SQLite(t), vault.NewKey()
	putKey(t, vault.KeyFile(db), servertest.MasterKey)
	n := r.start(db, func(c *server.Config) { c.MasterKeys, c.AlertURL = nil, nil })
	putKey(t, vault.NextKeyFile(db), next)
	rekeyBeside(t, n, db, next, servertest.MasterKey)
	wantLostKeys(n, 0)
	_, err := vault.ReplaceKeyFile(db, time.Now())
	servertest.Must(t, err)
	wantLostKeys(n, 0)
	servertest.Must(t, os.Remove(vault.KeyFile(db)))
	wantLostKeys(n, 1)
}

func TestAKeyThatTheOperatorGivesIsNeverWrittenToDisk(t *testing.T) {
	r, db := newChatRig(t), migrated.SQLite(t)
	given := filepath.Join(t.TempDir(), "key")
	putKey(t, given, servertest.MasterKey)
	servertest.Must(t, os.Symlink(given, vault.KeyFile(db)))
	n := r.start(db, func(c *server.Config) { c.MasterKeys, c.AlertURL = nil, nil })
	servertest.Must(t, os.Remove(given))
	wantLostKeys(n, 0)
	if copies, _ := filepath.Glob(vault.KeyFile(db) + ".*"); len(copies) > 0 {
		t.Errorf("the key has been written to %v", copies)
	}
}
