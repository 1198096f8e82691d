// Package stamp tells whether a file has changed, without reading it.
package stamp

import "time"

// A Stamp differs after any change to a file, once it has Settled. The zero
// Stamp is that of a file that is absent or out of reach.
type Stamp struct {
	Size int64
	// Modified and Changed are in nanoseconds. No program can set the second.
	Modified, Changed int64
	Inode             uint64
}

// Exists reports whether there was a file.
func (s Stamp) Exists() bool { return s != Stamp{} }

// Settled reports whether a stamp taken at or after the given time is old enough
// to rely on. File times advance in ticks, so a second write within the tick of
// the first would leave the same stamp: git calls such an entry racily clean.
func (s Stamp) Settled(taken time.Time) bool {
	tick := 25 * time.Millisecond
	if s.Changed%int64(10*time.Millisecond) == 0 {
		tick = 2 * time.Second // A round time suggests a coarse file system, such as FAT.
	}
	return s.Changed < taken.Add(-tick).UnixNano()
}
