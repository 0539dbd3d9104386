package sandbox

import "syscall"

// detached keeps Ctrl-C from a process, so that the sandbox can stop in order, and
// ends it if the sandbox is killed.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
