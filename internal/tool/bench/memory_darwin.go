package bench

import (
	"os/exec"
	"syscall"
)

// peakMemory calls end, and returns the most that the process had resident, or 0 if that is unknown.
func peakMemory(cmd *exec.Cmd, end func()) int64 {
	end()
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		return usage.Maxrss // macOS counts bytes
	}
	return 0
}
