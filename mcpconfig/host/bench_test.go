package host_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

// BenchmarkCall reports a small call's time as a multiple of a bare round trip:
// a line written to the same server, and a line read.
func BenchmarkCall(b *testing.B) {
	bare := exec.Command("testmcp")
	in, _ := bare.StdinPipe()
	out, _ := bare.StdoutPipe()
	if err := bare.Start(); err != nil {
		b.Fatal(err)
	}
	defer bare.Wait() //nolint:errcheck // It ends with its input.
	defer in.Close()
	lines := bufio.NewScanner(out)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bare","version":"1"}}}`)
	lines.Scan()
	client := open(b, stdio(b, "revision=2025-11-25"), host.Options{})
	call(b, client, "echo")

	var direct, through time.Duration
	for id := 1; b.Loop(); id++ {
		began := time.Now()
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{}}}`+"\n", id)
		if !lines.Scan() {
			b.Fatal("no answer")
		}
		middle := time.Now()
		call(b, client, "echo")
		direct, through = direct+middle.Sub(began), through+time.Since(middle)
	}
	b.ReportMetric(float64(through)/float64(direct), "call/bare")
}
