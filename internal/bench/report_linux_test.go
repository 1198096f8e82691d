package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const tableHead = `| Work | ms | CPU ms | Peak MB | Others in ms, and agentpkg's time over theirs | Targets |
|---|--:|--:|--:|---|---|
`

// A target describes itself, and says whether the contest met it. It has no
// description when there was nobody to compare with.
type target func(*contest) (description string, met bool)

func ratio(a, b *contender) float64 { return float64(a.wall()) / float64(b.wall()) }

// times bounds agentpkg's time by a multiple of a contender's.
func times(factor float64, other *contender) target {
	return func(c *contest) (string, bool) {
		if other == nil {
			return "", false
		}
		return fmt.Sprintf("%g× %s", factor, other.name), ratio(c.ours, other) <= factor
	}
}

func timesFastestPeer(factor float64) target {
	return func(c *contest) (string, bool) {
		if len(c.peers) == 0 {
			return "", false
		}
		return times(factor, slices.MinFunc(c.peers, func(a, b *contender) int { return cmp.Compare(a.wall(), b.wall()) }))(c)
	}
}

func memoryUnder(megabytes int) target {
	return func(c *contest) (string, bool) {
		return fmt.Sprintf("%d MB", megabytes), c.ours.megabytes() < megabytes
	}
}

func movesUnder(kilobytes int64) target {
	return func(c *contest) (string, bool) {
		return fmt.Sprintf("%d KB moved", kilobytes), c.ours.bytes() < kilobytes*1000
	}
}

func (c *contender) megabytes() int { return c.peakKiB * 1024 / 1e6 }

func milliseconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f", d.Seconds()*1000)
	}
	return fmt.Sprint(d.Milliseconds())
}

func (c *contender) traffic() string {
	requests := median(c, func(s sample) int64 { return s.requests })
	if requests == 0 {
		return ""
	}
	return fmt.Sprintf("; %d KB in %d requests, host %s ms", c.bytes()/1000, requests, milliseconds(median(c, func(s sample) time.Duration { return s.host })))
}

func (c *contest) row(name string) string {
	var others, verdicts []string
	for _, other := range c.all()[1:] {
		details := fmt.Sprintf("%.2g×", ratio(c.ours, other))
		if ratio(c.ours, other) >= 10 {
			details = fmt.Sprintf("%.0f×", ratio(c.ours, other))
		}
		if other.isPeer {
			details += fmt.Sprintf(", %d MB", other.megabytes())
		}
		if other.bytes() > 0 {
			details += fmt.Sprintf(", %d KB moved", other.bytes()/1000)
		}
		others = append(others, fmt.Sprintf("%s %s (%s)", other.name, milliseconds(other.wall()), details))
	}
	for _, judge := range c.targets {
		if description, met := judge(c); met {
			verdicts = append(verdicts, description+": met")
		} else if description != "" {
			verdicts = append(verdicts, description+": **missed**")
		}
	}
	return fmt.Sprintf("| %s%s | %s | %s | %d | %s | %s |\n", name, c.ours.traffic(), milliseconds(c.ours.wall()),
		milliseconds(median(c.ours, func(s sample) time.Duration { return s.cpu })), c.ours.megabytes(),
		strings.Join(others, "; "), strings.Join(verdicts, "; "))
}
