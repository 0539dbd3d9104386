package main

import (
	"context"
	"time"

	"github.com/prometheus/procfs"
)

// usage is what a process has used so far: seconds of a core, and the bytes that are resident now.
type usage struct{ cpu, memory float64 }

// usageOf gives nothing for a process that has ended.
func usageOf(pid int) usage {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}
	}
	stat, _ := process.Stat()
	return usage{stat.CPUTime(), float64(stat.ResidentMemory())}
}

// cpuMeter returns a function that says how much of a core's time some processes have used since.
func cpuMeter(pids ...int) func() float64 {
	total := func() (sum float64) {
		for _, pid := range pids {
			sum += usageOf(pid).cpu
		}
		return sum
	}
	before := total()
	return func() float64 { return total() - before }
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
