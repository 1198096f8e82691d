package disk

import "testing"

func TestUnwrittenKiB(t *testing.T) {
	t.Parallel()
	const meminfo = "MemTotal: 24680000 kB\nDirty:       1200 kB\nWriteback:     34 kB\nWritebackTmp:  5 kB\n"
	if got, none := unwrittenKiB(meminfo), unwrittenKiB(""); got != 1234 || none != 0 {
		t.Errorf("got %d and %d", got, none)
	}
}
