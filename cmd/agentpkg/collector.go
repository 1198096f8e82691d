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
	spareBytes = 24 << 20
	// runtimeBytes is what a memory limit counts beside the heap.
	runtimeBytes = 8 << 20
	// With the program's own pages, these come to less than 150 and 100 MB. Each
	// client runs a server of its own, so a server gets less.
	commandAllowance, serverAllowance = 108 << 20, 56 << 20
)

// allowance is the memory past which the collector works harder.
var allowance atomic.Int64

// paceCollector replaces Go's pace, doubling from 4 MB, which costs small commands
// time and large ones memory, unless the user has set one.
func paceCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		allowance.Store(commandAllowance)
		debug.SetGCPercent(-1)
		limitMemory(0)
	}
}

// limitMemory follows the live heap, since a fixed limit that it outgrew would keep
// the collector running.
func limitMemory(live int64) {
	roomy, tight := live*7/4+spareBytes, live*5/4+runtimeBytes
	debug.SetMemoryLimit(max(min(roomy, allowance.Load()), tight))
	// The next collection finds this object dead, and so calls back.
	runtime.AddCleanup(new(*byte), func(heap []metrics.Sample) {
		metrics.Read(heap)
		limitMemory(int64(heap[0].Value.Uint64()))
	}, []metrics.Sample{{Name: "/gc/heap/live:bytes"}})
}
