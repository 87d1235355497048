package server

import (
	"github.com/chasqui-hooks/chasqui/internal/node"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
)

// ampleFiles is a limit of open files under which a node makes as many attempts at once, and keeps as many connections,
// as it ever does.
const ampleFiles = (node.MaxAttempts + outbound.MaxIdle) * 3 / 2

// sockets is how a node divides the files that it may open. Attempts get three eighths, and idle connections what
// those leave of two thirds. The rest is for incoming requests, lookups and the database.
type sockets struct{ attempts, idle int }

func divideSockets(files int) sockets {
	attempts := min(max(files*3/8, 16), node.MaxAttempts)
	return sockets{attempts: attempts, idle: min(max(files*2/3-attempts, 1), outbound.MaxIdle)}
}
