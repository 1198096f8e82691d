// Package testclient runs real agent clients in tests, where they can reach nothing
// of the machine's: each gets a throwaway home, an empty environment and a network
// that has only loopback.
//
//	func TestMain(m *testing.M) { testclient.Isolate(); m.Run() }
//
//	box := testclient.New(t)
//	seen := box.Look("codex")
package testclient

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
)

// isolatedVariable marks the second run of a test binary, so that there is no third.
const isolatedVariable = "AGENTPKG_TEST_ISOLATED"

// Isolate runs the test binary again in a network namespace of its own and exits
// with its status, so that the tests' servers and the clients share one loopback.
// Call it first in TestMain. It returns when the network is already loopback-only,
// and when no namespace can be had: then [New] skips.
func Isolate() {
	if loopbackOnly() || os.Getenv(isolatedVariable) != "" {
		return
	}
	wrapper := []string{"--net", "sh", "-c", `PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"`, "sh"}
	if os.Geteuid() != 0 {
		wrapper = slices.Insert(wrapper, 0, "--map-root-user")
	}
	if exec.Command("unshare", append(wrapper, "true")...).Run() != nil {
		return
	}
	again := exec.Command("unshare", slices.Concat(wrapper, os.Args)...)
	again.Env = append(os.Environ(), isolatedVariable+"=1")
	again.Stdin, again.Stdout, again.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := again.Run(); again.ProcessState == nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(again.ProcessState.ExitCode())
}

func loopbackOnly() bool {
	interfaces, err := net.Interfaces()
	return err == nil && !slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0
	})
}
