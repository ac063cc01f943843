// Package cpu runs work for an amount of CPU time, so that a loaded machine changes nothing.
package cpu

import (
	"os"
	"sort"
	"strconv"
	"syscall"
	"time"
)

func used() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Budget is a point in the process's CPU time.
type Budget time.Duration

// Start allows as many milliseconds as the program's first argument says.
func Start() Budget {
	milliseconds, err := strconv.Atoi(os.Args[1])
	if err != nil {
		panic(err)
	}
	return Budget(used() + time.Duration(milliseconds)*time.Millisecond)
}

// Remains reports whether the budget is not yet spent.
func (budget Budget) Remains() bool {
	return used() < time.Duration(budget)
}

// RunScenes calls the scenes that the further arguments name, or all of them, for a budget each.
func RunScenes(scenes map[string]func()) {
	names := os.Args[2:]
	if len(names) == 0 {
		for name := range scenes {
			names = append(names, name)
		}
		sort.Strings(names)
	}
	for _, name := range names {
		for budget := Start(); budget.Remains(); {
			scenes[name]()
		}
	}
}
