package convert

import (
	"bytes"
	"io"
	"io/fs"
)

// A File is one file of a package. From and Link are both "" when its content is
// generated or repaired.
type File struct {
	Path       string
	Executable bool
	// From is the link-free path in the source to copy.
	From string
	// Link is the relative target of a link, which stays inside the package and
	// passes through no other link.
	Link string

	// Content that is not copied is data, or else what remake returns, which works
	// with the state of planner.
	data    []byte
	remake  func() []byte
	planner *planner
}

// Open returns the content of a file that is not a link. The source is the one
// that was given to [Plan]. It is safe to call concurrently.
func (f File) Open(source fs.FS) (io.ReadCloser, error) {
	if f.From != "" {
		return source.Open(f.From)
	}
	if p := f.planner; p != nil {
		p.remaking.Lock()
		defer p.remaking.Unlock()
		p.bytesRead = 0
		f.data = f.remake()
		if p.err != nil {
			return nil, p.err
		}
	}
	return io.NopCloser(bytes.NewReader(f.data)), nil
}

func (f File) isGenerated() bool { return f.data != nil || f.remake != nil }

// generated returns nil for a file that is copied.
func (f File) generated() []byte {
	if f.remake != nil {
		return f.remake()
	}
	return f.data
}

// maxHeld is how much repaired content a plan keeps in memory. Beyond it, a file
// is repaired a second time when it is opened.
const maxHeld = 16 << 20

// repaired returns a file that holds data, which remake can make again.
func (p *planner) repaired(data []byte, remake func() ([]byte, error)) *File {
	p.held += cap(data)
	if p.held <= maxHeld {
		return &File{data: data}
	}
	return &File{planner: p, remake: func() []byte {
		data, err := remake()
		p.fail(err)
		return data
	}}
}
