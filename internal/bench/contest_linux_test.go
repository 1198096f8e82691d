package bench

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agentpkg/agentpkg/internal/testclient"
)

// budget is how long a contender is timed before it sits the remaining rounds out.
const budget = 5 * time.Second

// A line is a program and its arguments.
type line []string

// A contender is one way of doing a scenario's work.
type contender struct {
	name string
	// home is the user to run as in every round. Nil means a new one each time.
	home *testclient.Box
	// before runs first in every round, and is not timed.
	before, timed []line
	did           check

	isPeer  bool
	samples []sample
	peakKiB int
}

// A sample is what one round cost. Host is the time that the git host took to answer.
type sample struct {
	wall, cpu, host time.Duration
	bytes, requests int64
}

// A check says how a run fell short of its work, or returns nil.
type check func(home, output string) error

// says wants a text in the output, at least so many times.
func says(text string, times int) check {
	return func(_, output string) error {
		if found := strings.Count(output, text); found < times {
			return fmt.Errorf("it says %q %d times, not %d", text, found, times)
		}
		return nil
	}
}

// saysNothing is for a server that is sent nothing, and so has only faults to report.
func saysNothing(_, output string) error {
	if output != "" {
		return errors.New("it has something to say")
	}
	return nil
}

// holds wants at least so many files of a name, or of any for "", in a folder of the home.
func holds(dir, name string, count int) check {
	return func(home, _ string) error {
		if found := countFiles(filepath.Join(home, dir), name); found < count {
			return fmt.Errorf("%s holds %d files named %q, not %d", dir, found, name, count)
		}
		return nil
	}
}

func countFiles(dir, name string) (found int) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (name == "" || entry.Name() == name) {
			found++
		}
		return nil
	})
	return found
}

// A contest is agentpkg against peers, which do the same work, and against floors
// and other yardsticks.
type contest struct {
	ours              *contender
	peers, yardsticks []*contender
	targets           []target
}

func (c *contest) all() []*contender {
	return slices.Concat([]*contender{c.ours}, c.peers, c.yardsticks)
}

// warmUp drops the peers that are absent, and runs the others once for their peak
// memory. That run's time stands until there is a proper one.
func (c *contest) warmUp(w world) {
	c.peers = slices.DeleteFunc(c.peers, func(p *contender) bool { return p == nil })
	for _, p := range c.peers {
		p.isPeer = true
	}
	for _, each := range c.all() {
		if each.home != nil && !w.tiny {
			each.run(w, "") // It fills the caches.
		}
		each.samples = []sample{each.run(w, filepath.Join(w.dir, "peak"))}
	}
}

func (c *contest) round(w world) {
	for _, each := range c.all() {
		var spent time.Duration
		for _, s := range each.samples {
			spent += s.wall
		}
		if spent < budget || !each.isPeer && len(each.samples) <= 3 {
			each.samples = append(each.samples, each.run(w, ""))
		}
	}
}

func (c *contender) run(w world, peakFile string) (s sample) {
	box := c.home
	if box == nil {
		box = w.user()
		defer dropLargeFiles(box.Home)
	}
	w.run(box, c.before...)
	if !w.tiny {
		syscall.Sync() // Nobody is to pay for what another wrote.
	}
	// Some programs exit before a pipe has drained.
	output := must(os.Create(filepath.Join(w.dir, "output")))
	defer output.Close()
	read := func() string { return string(must(os.ReadFile(output.Name()))) }
	w.host.Bytes.Store(0)
	w.host.Requests.Store(0)
	w.hostTime.Store(0)
	for _, l := range c.timed {
		if peakFile != "" {
			l = slices.Concat(line{peakVariable + "=" + peakFile, must(os.Executable())}, l)
		}
		command := box.For(w).Command(l...)
		command.Stdout, command.Stderr = output, output
		began := time.Now()
		if err := command.Run(); err != nil {
			w.Fatalf("%s: %v\n%s", l, err, read())
		}
		s.wall += time.Since(began)
		s.cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
		if peakFile != "" {
			c.peakKiB = max(c.peakKiB, must(strconv.Atoi(string(must(os.ReadFile(peakFile))))))
		}
	}
	s.bytes, s.requests, s.host = w.host.Bytes.Load(), w.host.Requests.Load(), time.Duration(w.hostTime.Load())
	if err := c.did(box.Home, read()); err != nil {
		w.Fatalf("%s did not do the work: %v\n%.2000s", c.name, err, read())
	}
	return s
}

// dropLargeFiles gives back most of the space that a run took, by deleting few files.
func dropLargeFiles(dir string) {
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && must(entry.Info()).Size() > 5<<20 {
			return os.Remove(name)
		}
		return nil
	})
}

// median leaves out the warm-up, unless there is nothing else.
func median[T cmp.Ordered](c *contender, of func(sample) T) T {
	var values []T
	for _, s := range c.samples[min(1, len(c.samples)-1):] {
		values = append(values, of(s))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (c *contender) wall() time.Duration {
	return median(c, func(s sample) time.Duration { return s.wall })
}

func (c *contender) bytes() int64 { return median(c, func(s sample) int64 { return s.bytes }) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
