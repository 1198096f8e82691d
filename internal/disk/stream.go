package disk

import (
	"io"
	"os"
)

// streamBytes is how much of a large file is written between two releases.
const streamBytes = 2 << 20

// Streaming returns a writer for a file that will be synced, and may be large. The
// disk takes what was written while the rest is produced, and the file does not push
// what other programs use out of the system's cache.
func Streaming(file *os.File) io.Writer { return &streamer{file: file} }

type streamer struct {
	file *os.File
	held int
}

func (s *streamer) Write(data []byte) (int, error) {
	n, err := s.file.Write(data)
	if s.held += n; s.held >= streamBytes {
		s.held = 0
		release(s.file)
	}
	return n, err
}
