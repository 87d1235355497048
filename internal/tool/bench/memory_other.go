//go:build !linux && !darwin

package bench

import "os/exec"

// peakMemory calls end, and returns 0: the figure is not measured on this system.
func peakMemory(_ *exec.Cmd, end func()) int64 {
	end()
	return 0
}
