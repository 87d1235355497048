package server

import "testing"

func TestSocketsLeaveRoomForRequests(t *testing.T) {
	const reaches = 4
	for _, files := range []int{256, 1024, 4096, ampleFiles} {
		if share := divideSockets(files); share.attempts+reaches*share.idle > files*2/3 {
			t.Errorf("%d files are divided as %+v", files, share)
		}
	}
}
