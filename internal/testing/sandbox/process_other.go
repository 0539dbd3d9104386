//go:build !linux

package sandbox

import "syscall"

// The sandbox runs only on Linux. This lets the rest of the module build elsewhere.
func detached() *syscall.SysProcAttr { return nil }
