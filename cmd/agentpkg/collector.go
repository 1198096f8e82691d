package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// spareBytes is memory that is not worth a collection. Most commands use less.
	spareBytes = 24 << 20
	// allowance is where the collector starts to work harder. With the program's
	// own pages it comes to less than 100 MB.
	allowance = 56 << 20
	// runtimeBytes is what a memory limit counts beside the heap.
	runtimeBytes = 8 << 20
)

// paceCollector replaces Go's pace, doubling from 4 MB, which costs small commands
// time and large ones memory, unless the user has set one.
func paceCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(-1)
		limitMemory(0)
	}
}

// limitMemory follows the live heap, since a fixed limit that it outgrew would keep
// the collector running.
func limitMemory(live int64) {
	debug.SetMemoryLimit(max(min(live+spareBytes, allowance), live+live/4+runtimeBytes))
	// The next collection finds this object dead, and so calls back.
	runtime.AddCleanup(new(*byte), func(heap []metrics.Sample) {
		metrics.Read(heap)
		limitMemory(int64(heap[0].Value.Uint64()))
	}, []metrics.Sample{{Name: "/gc/heap/live:bytes"}})
}
