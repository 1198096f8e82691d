package ledger

import (
	"os"
	"sync"
	"sync/atomic"
)

// maxHeld is how much of the data to be written stays in memory.
const maxHeld = 1 << 20

// A spool holds the rest until it is written, in a temporary file that is made if needed.
type spool struct {
	held, end atomic.Int64
	once      sync.Once
	file      *os.File
}

// spooled stands for a file's Data.
type spooled struct {
	mark         mark
	from         *os.File
	offset, size int64
}

// take moves files' data out of memory. Where the disk has no room for it, it stays.
func (s *spool) take(files map[string]File) {
	moved := map[mark]*spooled{} // Clients often get the same text.
	for name, file := range files {
		size := int64(len(file.Data))
		if size == 0 || s.held.Add(size) <= maxHeld || !s.open() {
			continue
		}
		digest := file.mark(absent)
		at := moved[digest]
		if at == nil {
			at = &spooled{digest, s.file, s.end.Add(size) - size, size}
			if _, err := s.file.WriteAt(file.Data, at.offset); err != nil {
				continue
			}
			moved[digest] = at
		}
		files[name] = File{spooled: at}
	}
}

func (s *spool) open() bool {
	s.once.Do(func() {
		if s.file, _ = os.CreateTemp("", "agentpkg-"); s.file != nil {
			_ = os.Remove(s.file.Name()) // So a killed run leaves nothing. Windows refuses until Close.
		}
	})
	return s.file != nil
}

// Close ends the use of a ledger that has sifted files, and of its changes.
func (l *Ledger) Close() {
	if file := l.spool.file; file != nil {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
}
