package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// spareBytes is memory that is not worth a collection. Most commands use less.
	spareBytes = 16 << 20
	// The heap grows by a percentage between collections. At the most, Go's least
	// heap comes to spareBytes; below the least, collecting would be most of the work.
	leastGrowth, mostGrowth = 20, 400
	// With the program's own pages and the heap's gaps, these come to less than 150
	// and 100 MB. Each client runs a server of its own, so a server gets less.
	commandAllowance, serverAllowance = 78 << 20, 32 << 20
)

// allowance is the heap past which the collector works harder.
var allowance atomic.Int64

// paceCollector replaces Go's pace, doubling from 4 MB, which costs small commands
// time and large ones memory, unless the user has set one. A memory limit would not
// do: a heap that outgrew it would keep the collector running.
func paceCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		allowance.Store(commandAllowance)
		setGrowth(1)
	}
}

func setGrowth(live int64) {
	goal := min(live*7/4+spareBytes, allowance.Load())
	debug.SetGCPercent(int(min(max(100*(goal-live)/live, leastGrowth), mostGrowth)))
	// The next collection finds this object dead, and so calls back.
	runtime.AddCleanup(new(*byte), func(heap []metrics.Sample) {
		metrics.Read(heap)
		setGrowth(max(int64(heap[0].Value.Uint64()), 1))
	}, []metrics.Sample{{Name: "/gc/heap/live:bytes"}})
}
