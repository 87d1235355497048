//go:build !linux && !darwin

package database

import "math"

// roomForLog is not measured on this system, so the log keeps its full size.
func roomForLog(string) int64 { return math.MaxInt64 }
