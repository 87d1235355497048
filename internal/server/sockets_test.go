package server

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestSocketsLeaveRoomForRequests(t *testing.T) {
	for _, files := range []int{256, 1024, 4096, 16384, ampleFiles} {
		if share := divideSockets(files); share.attempts+share.idle > files*2/3 {
			t.Errorf("%d files are divided as %+v", files, share)
		}
	}
}

func TestTheManualSaysHowSocketsAreDivided(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/limits.md")
	if err != nil {
		t.Fatal(err)
	}
	table := strings.NewReplacer(",", "", " or more", "").Replace(string(page))
	for _, files := range []int{1024, 4096, ampleFiles} {
		share := divideSockets(files)
		if row := fmt.Sprintf("| %d | %d | %d |", files, share.attempts, share.idle); !strings.Contains(table, row) {
			t.Errorf("the page lacks %s", row)
		}
	}
}
