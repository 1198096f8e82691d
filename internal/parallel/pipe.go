package parallel

import (
	"io"
	"sync"
)

// A pipe holds up to pipeChunks chunks, so that neither end waits for each write.
const pipeChunks = 8

type chunk struct {
	bytes [128 << 10]byte
	size  int
}

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// Pipe runs the two stages of a stream at the same time, and returns consume's
// error when both have ended. Consume reads what produce wrote, and then produce's
// error or io.EOF. Once consume has returned, writes fail.
func Pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	p := &pipe{full: make(chan *chunk, pipeChunks), abandoned: make(chan struct{})}
	var producer sync.WaitGroup
	producer.Go(func() {
		w := &pipeWriter{pipe: p}
		switch p.end = produce(w); p.end {
		case nil:
			p.end = io.EOF
		case io.EOF: //nolint:errorlint // Its own input ran out, which must not read as a clean end.
			p.end = io.ErrUnexpectedEOF
		}
		_ = w.send() // It fails only when nobody reads.
		close(p.full)
	})
	defer producer.Wait()
	defer close(p.abandoned)
	return consume(&pipeReader{pipe: p})
}

// ReadAhead is Pipe for a reader that is costly, such as a decompressor.
func ReadAhead(r io.Reader, consume func(io.Reader) error) error {
	return Pipe(func(w io.Writer) error {
		_, err := w.(io.ReaderFrom).ReadFrom(r)
		return err
	}, consume)
}

type pipe struct {
	full      chan *chunk
	abandoned chan struct{}
	// end is what follows the last chunk. It is set before full is closed.
	end error
}

type pipeWriter struct {
	*pipe
	filling *chunk
}

func (w *pipeWriter) send() error {
	c := w.filling
	if c == nil {
		return nil
	}
	w.filling = nil
	select {
	case w.full <- c:
		return nil
	case <-w.abandoned:
		return io.ErrClosedPipe
	}
}

// fill has read add to the current chunk, which is sent on once it is full.
func (w *pipeWriter) fill(read func(room []byte) (int, error)) (int, error) {
	if w.filling == nil {
		w.filling = chunks.Get().(*chunk)
		w.filling.size = 0
	}
	c := w.filling
	n, err := read(c.bytes[c.size:])
	if c.size += n; err == nil && c.size == len(c.bytes) {
		err = w.send()
	}
	return n, err
}

func (w *pipeWriter) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		n, err = w.fill(func(room []byte) (int, error) { return copy(room, data[written:]), nil })
		written += n
	}
	return written, err
}

// ReadFrom saves a copy.
func (w *pipeWriter) ReadFrom(r io.Reader) (total int64, err error) {
	for {
		n, err := w.fill(r.Read)
		total += int64(n)
		if err == io.EOF { //nolint:errorlint // A wrapped one is a failure.
			return total, nil
		} else if err != nil {
			return total, err
		}
	}
}

type pipeReader struct {
	*pipe
	draining *chunk
	unread   []byte
}

func (r *pipeReader) Read(into []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.draining != nil {
			chunks.Put(r.draining)
		}
		if r.draining = <-r.full; r.draining == nil {
			return 0, r.end
		}
		r.unread = r.draining.bytes[:r.draining.size]
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
