package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// spareBytes is garbage that is not worth a collection. Most commands make less.
const spareBytes = 16 << 20

// paceCollector lets the heap grow by spareBytes and half of what is live. Go's own
// pace, doubling from 4 MB, costs small commands time and large ones memory.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		paceFor(0)
	}
}

func paceFor(liveBytes uint64) {
	const smallestHeap = 4 << 20 // Go takes the percentage of at least this.
	debug.SetGCPercent(50 + int(100*spareBytes/max(liveBytes, smallestHeap)))
	// The next collection finds this object dead, and so calls back.
	runtime.AddCleanup(new(*byte), func(live []metrics.Sample) {
		metrics.Read(live)
		paceFor(live[0].Value.Uint64())
	}, []metrics.Sample{{Name: "/gc/heap/live:bytes"}})
}
