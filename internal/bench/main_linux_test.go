package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testclient"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testmcp"
)

// peakVariable names a file, and turns this program into [runForPeak].
const peakVariable = "AGENTPKG_BENCH_PEAK"

// serverArgument turns this program into [testmcp.Main].
const serverArgument = "be-a-server"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == serverArgument {
		testmcp.Main()
		return
	}
	if file := os.Getenv(peakVariable); file != "" {
		os.Exit(runForPeak(file, os.Args[1:]))
	}
	testclient.Isolate()
	_ = flag.Set("test.benchtime", "15x") // The default, since flags are yet to be parsed.
	m.Run()
}

// runForPeak runs a program and writes its peak memory, in KiB, to a file. Linux
// starts a child's peak at its parent's size, so the parent must be a fresh process.
func runForPeak(file string, line []string) int {
	command := exec.Command(line[0], line[1:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	err := command.Run()
	if err == nil {
		err = os.WriteFile(file, strconv.AppendInt(nil, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss, 10), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func BenchmarkSideBySide(b *testing.B) {
	w := newWorld(b, false)
	var report strings.Builder
	for _, section := range sections() {
		var rows []string
		for _, s := range section.scenarios {
			b.Run(s.name, func(b *testing.B) {
				c := s.contest(w.at(b))
				c.warmUp(w.at(b))
				for b.Loop() {
					c.round(w.at(b))
				}
				b.ReportMetric(float64(c.ours.wall()), "ns/op")
				rows = append(rows, c.row(s.name))
			})
		}
		if len(rows) > 0 {
			fmt.Fprintf(&report, "\n### %s\n\n%s%s", section.title, tableHead, strings.Join(rows, ""))
		}
	}
	fmt.Println(report.String())
}

// TestEveryScenarioRuns takes each through its checks on tiny inputs, without the peers.
func TestEveryScenarioRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	w := newWorld(t, true)
	for _, section := range sections() {
		for _, s := range section.scenarios {
			t.Run(s.name, func(t *testing.T) {
				c := s.contest(w.at(t))
				c.warmUp(w.at(t))
				if c.ours.peakKiB == 0 || strings.Count(c.row(s.name), "|") != strings.Count(tableHead, "|")/2 {
					t.Errorf("it was not measured: %s", c.row(s.name))
				}
			})
		}
	}
}

func TestEveryCommandIsTimed(t *testing.T) {
	reference := string(must(os.ReadFile(filepath.Join(testenv.Root(), "docs", "commands.md"))))
	names := regexp.MustCompile("(?m)^## `agentpkg ([a-z]+(?: [a-z]+)?)").FindAllStringSubmatch(reference, -1)
	if len(names) == 0 {
		t.Fatal("the reference names no command")
	}
	for _, name := range names {
		if !slices.ContainsFunc(commands(), func(c command) bool { return strings.HasPrefix(c.timed+" ", name[1]+" ") }) {
			t.Errorf("`%s` is not timed", name[1])
		}
	}
}
