package server

import "testing"

func TestSocketsLeaveRoomForRequests(t *testing.T) {
	for _, files := range []int{256, 1024, 4096, 16384, ampleFiles} {
		if share := divideSockets(files); share.attempts+share.idle > files*2/3 {
			t.Errorf("%d files are divided as %+v", files, share)
		}
	}
}
