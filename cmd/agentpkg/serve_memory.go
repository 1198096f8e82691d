package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// memoryAllowance is what serve may take before the collector works harder. With
// the program's own pages it comes to less than 100 MB.
const memoryAllowance = 56 << 20

// holdMemory keeps a server, of which each client runs its own, from growing to
// twice what it needs. The limit follows a heap that needs more, since a fixed one
// would then keep the collector running.
func holdMemory() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	const runtimeOwn = 8 << 20 // The limit also counts what is not heap.
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(memoryAllowance, int64(live[0].Value.Uint64())*5/4+runtimeOwn))
	// This runs after the next collection.
	runtime.AddCleanup(new([64]byte), func(struct{}) { holdMemory() }, struct{}{})
}
