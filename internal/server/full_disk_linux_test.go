package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ownMounts is set in a copy of the test's process whose mounts no other process sees.
const ownMounts = "CHASQUI_TEST_OWN_MOUNTS"

// onSmallDisk runs a test in such a copy, with a folder that is a file system of 24 MiB.
func onSmallDisk(t *testing.T, test func(folder string)) {
	t.Parallel()
	if os.Getenv(ownMounts) != "" {
		folder := t.TempDir()
		if err := syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=24m"); err != nil {
			t.Skipf("mounting is not allowed: %v", err)
		}
		t.Cleanup(func() { servertest.Must(t, syscall.Unmount(folder, syscall.MNT_DETACH)) })
		test(folder)
		return
	}
	copied := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	copied.Env = append(os.Environ(), ownMounts+"=1")
	copied.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	switch out, err := copied.CombinedOutput(); {
	case copied.Process == nil || err == nil && strings.Contains(string(out), "--- SKIP"):
		t.Skipf("a test cannot have a file system of its own here: %v\n%s", err, out)
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	}
}

// takeAllRoom stands for another program that fills the disk to its last byte.
func takeAllRoom(t *testing.T, folder string) (giveBack func()) {
	file, err := os.CreateTemp(folder, "other")
	for block := make([]byte, 1<<16); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	servertest.Must(t, file.Close())
	return func() { servertest.Must(t, os.Remove(file.Name())) }
}

var bulky = json.RawMessage(`{"type":"a","data":"` + strings.Repeat("x", 50<<10) + `"}`)

// publishUntilFull returns the ids of the events that were accepted. The disk must be nearly full before it is full.
func publishUntilFull(n *servertest.Node) (ids []string) {
	var wasWarned bool
	// The room is measured while the log is copied, so at the very limit one refusal need not be the last.
	for refusals := 0; refusals < 20; {
		receipt, err := client.Call[webhook.Receipt](n.TB.Context(), n.API, http.MethodPost, shop+"/events", bulky)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusServiceUnavailable {
			refusals++
			continue
		}
		servertest.Must(n.TB, err)
		space, err := n.Store.Space(n.TB.Context())
		mustUnlessUnavailable(n, err)
		ids, refusals, wasWarned = append(ids, receipt.ID), 0, wasWarned || space == database.SpaceNearlyFull
	}
	if !wasWarned {
		n.TB.Error("the disk was never nearly full")
	}
	return ids
}

// mustUnlessUnavailable lets pass what a caller would try again. On a small disk the log must start over often, and
// a read that is slow at that moment is cancelled.
func mustUnlessUnavailable(n *servertest.Node, err error) {
	n.TB.Helper()
	if apperr.CodeOf(err) != apperr.CodeUnavailable {
		servertest.Must(n.TB, err)
	}
}

// awaitNoEvents runs the chores until the list of events that a query selects is empty.
func awaitNoEvents(n *servertest.Node, query string) {
	n.TB.Helper()
	servertest.Eventually(n.TB, "no event is left for "+query, func() bool {
		mustUnlessUnavailable(n, n.RunChores(n.TB.Context()))
		path := shop + "/events?limit=1" + query
		page, err := client.Call[webhook.Page[webhook.Event]](n.TB.Context(), n.API, http.MethodGet, path, nil)
		return err == nil && len(page.Data) == 0
	})
}

func expectFull(n *servertest.Node) {
	n.TB.Helper()
	n.Refused(http.StatusServiceUnavailable, http.MethodGet, "/readyz", nil)
	n.Refused(http.StatusServiceUnavailable, http.MethodPost, shop+"/events", approved)
}

// awaitRoom returns the id of the first event that is accepted again.
func awaitRoom(n *servertest.Node) string {
	n.TB.Helper()
	servertest.Eventually(n.TB, "the node is ready", func() bool {
		mustUnlessUnavailable(n, n.RunChores(n.TB.Context()))
		status, _ := exchange(n, http.MethodGet, "/readyz", "")
		return status == http.StatusOK
	})
	return publish(n, string(bulky))
}

// restart stops a node, and starts it again without the write that makes a key.
func restart(n *servertest.Node, db string, meanwhile func()) {
	servertest.Must(n.TB, n.Stop())
	meanwhile()
	config := server.Config{Listen: "127.0.0.1:0", DB: db, MasterKeys: servertest.Keys(n.TB, servertest.MasterKey)}
	again, err := server.Start(context.Background(), config)
	servertest.Must(n.TB, err)
	n.TB.Cleanup(func() { servertest.Must(n.TB, again.Stop()) })
	n.Server, n.API.URL = again, again.URL
}

func TestFullDiskFinishesDeliveriesAndIsEmptiedByRetention(t *testing.T) {
	onSmallDisk(t, func(folder string) {
		clock := newClock()
		n := servertest.Start(t, filepath.Join(folder, "chasqui.db"), clock.install)
		merchant := servertest.Receive(t, http.StatusOK)
		addEndpoint(n, merchant.URL)
		for _, least := range []int{250, 200} { // The second time, events have only the pages that retention has freed.
			before := merchant.Unread()
			ids := publishUntilFull(n)
			awaitNoEvents(n, "&status=pending")
			for _, id := range ids {
				awaitAttempts(n, id, 1)
			}
			if sent := merchant.Unread() - before; len(ids) < least || sent != len(ids) {
				t.Fatalf("%d events were accepted and %d sent", len(ids), sent)
			}
			servertest.Eventually(t, "the spare room is held again", func() bool {
				spare, err := os.Stat(filepath.Join(folder, "chasqui.db.spare"))
				return err == nil && spare.Size() == 3<<20
			})
			takeAllRoom(t, folder)
			expectFull(n)
			clock.set(clock.now().Add(server.DefaultRetention + time.Hour))
			awaitNoEvents(n, "") // The node is ready again as soon as retention has removed the first few.
			awaitAttempts(n, awaitRoom(n), 1)
		}
	})
}

func TestFullDiskCanStartEraseAndDeleteATenant(t *testing.T) {
	onSmallDisk(t, func(folder string) {
		db := filepath.Join(folder, "chasqui.db")
		n := servertest.Start(t, db)
		private := publish(n, `{"type":"a","data":"the payer's name"}`)
		publishUntilFull(n)
		restart(n, db, func() { takeAllRoom(t, folder) })
		expectFull(n)

		n.Do(http.MethodPost, shop+"/events/"+private+"/erase", `{"reason":"asked"}`)
		servertest.Eventually(t, "the files have lost what was erased", func() bool {
			// Another process reads them, since closing the database in this one would drop SQLite's locks.
			grep := exec.CommandContext(t.Context(), "grep", "-qr", "the payer's name", folder)
			return grep.Run() != nil && grep.ProcessState.ExitCode() == 1
		})
		n.Do(http.MethodDelete, shop, nil)
		awaitRoom(n)
	})
}

func TestFullDiskWithoutSpareRoomServesReadsUntilRoomIsFreed(t *testing.T) {
	onSmallDisk(t, func(folder string) {
		db := filepath.Join(folder, "chasqui.db")
		n := servertest.Start(t, db)
		id := publish(n, approved)
		var giveBack func()
		restart(n, db, func() {
			servertest.Must(t, os.Truncate(db+".spare", 32<<10)) // the log's index fits, and no commit
			giveBack = takeAllRoom(t, folder)
		})
		n.Do(http.MethodGet, shop+"/events/"+id, nil)
		expectFull(n)
		giveBack()
		n.Do(http.MethodGet, "/readyz", nil)
		publish(n, approved)
	})
}

func TestFullDiskRaisesAnAlertAndStopsTheHeartbeat(t *testing.T) {
	onSmallDisk(t, func(folder string) {
		r := newChatRig(t)
		n := r.start(filepath.Join(folder, "chasqui.db"), r.withHeartbeat)
		r.monitor.Next()
		r.after(0, "", 0, n)
		r.expectBeats(1)
		giveBack := takeAllRoom(t, folder)
		servertest.Eventually(t, "events are refused", func() bool {
			status, _ := exchange(n, http.MethodPost, shop+"/events", string(bulky))
			return status == http.StatusServiceUnavailable && n.Store.Ping(t.Context()) != nil
		})
		r.after(0, "", 0, n)
		r.after(time.Minute, "The database takes no events", 1, n)
		r.expectBeats(0)
		giveBack()
		r.after(0, "", 0, n)
		r.after(5*time.Minute, "works again, and all is well", 1, n)
		r.expectBeats(2)
	})
}
