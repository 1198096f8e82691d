// Package bench times the release binary beside its peers and the floor, and prints
// the tables of docs/performance.md. It is all in test files, and needs Linux:
//
//	go test -run '^$' -bench . -timeout 1h ./internal/bench
//	go test -run '^$' -bench /list -benchtime 31x ./internal/bench
//
// Every program runs with a throwaway home, an empty environment and a network that
// has only loopback. Contenders take turns, so a busy machine slows them alike, and
// every run is checked for having done the work. A peer that is not installed is
// named and left out. A missed target is reported, and does not fail the benchmark.
package bench
