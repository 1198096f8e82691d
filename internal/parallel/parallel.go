// Package parallel runs a loop's turns at the same time.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Network is how many requests are made at once.
const Network = 16

// Each calls do for every index below n, on one goroutine a processor.
func Each(n int, do func(i int)) { Limited(runtime.GOMAXPROCS(0), n, do) }

// InRuns is Each for turns that take a system call or so. A few start no goroutine.
func InRuns(n int, do func(i int)) { LimitedRuns(runtime.GOMAXPROCS(0), n, 128, do) }

// LimitedRuns is Limited, with each goroutine taking a run of neighbouring turns at a time.
func LimitedRuns(workers, n, run int, do func(i int)) {
	Limited(workers, (n+run-1)/run, func(first int) {
		for i := first * run; i < min((first+1)*run, n); i++ {
			do(i)
		}
	})
}

// Limited is Each on a given number of goroutines, for work that mostly waits.
func Limited(workers, n int, do func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var group sync.WaitGroup
	for range min(workers, n) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
}
