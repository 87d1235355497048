package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// peakMemory calls end, and returns the most that the process had resident, or 0 if that is unknown.
// On Linux a child's rusage starts from its parent's peak, so only /proc has the child's own.
func peakMemory(cmd *exec.Cmd, end func()) int64 {
	defer end()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(figure, &kibibytes)
	return kibibytes << 10
}
