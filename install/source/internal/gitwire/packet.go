package gitwire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	flushPacket     = "0000"
	delimiterPacket = "0001"
	maxPacket       = 65520
)

// A RefusalError is a host's own account of why it will not answer.
type RefusalError struct{ Message string }

func (e *RefusalError) Error() string { return fmt.Sprintf("the host says %q", e.Message) }

var errProtocol = errors.New("the host's answer does not follow git's protocol")

// A request is a series of packets.
type request struct{ bytes.Buffer }

func (r *request) line(parts ...string) {
	line := strings.Join(parts, " ")
	fmt.Fprintf(r, "%04x%s\n", len(line)+5, line)
}

// packets reads git's length-prefixed packets. It reads no further than asked,
// beyond its buffer, so one connection can carry several answers.
type packets struct {
	*bufio.Reader
}

func newPackets(stream io.Reader) packets { return packets{bufio.NewReaderSize(stream, 64<<10)} }

// next returns a packet's data, valid until the next call. It is nil for a flush.
func (p packets) next() ([]byte, error) {
	header, err := p.Peek(4)
	if err != nil {
		return nil, cutShort(err)
	}
	length, err := strconv.ParseUint(string(header), 16, 16)
	if err != nil || length > maxPacket {
		return nil, errProtocol
	}
	packet, err := p.Peek(max(int(length), 4))
	if err != nil {
		return nil, cutShort(err)
	}
	_, _ = p.Discard(len(packet)) // It is buffered.
	if length == 0 {
		return nil, nil
	}
	if message, ok := bytes.CutPrefix(packet[4:], []byte("ERR ")); ok {
		return nil, &RefusalError{strings.TrimSpace(string(message))}
	}
	return packet[4:], nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("the host hung up: %w", io.ErrUnexpectedEOF)
	}
	return err
}

// lines visits each line up to the next flush.
func (p packets) lines(visit func(string) error) error {
	for {
		packet, err := p.next()
		if err != nil || packet == nil {
			return err
		}
		if err := visit(strings.TrimSuffix(string(packet), "\n")); err != nil {
			return err
		}
	}
}

// packReader reads the pack out of the answer to a fetch, in either version of
// the protocol: lines that a client with no objects can skip, then side-band packets.
type packReader struct {
	packets
	unread  []byte
	started bool
	err     error
}

const (
	bandData  = 1
	bandFatal = 3
)

func (r *packReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 && r.err == nil {
		var packet []byte
		packet, r.err = r.next()
		switch {
		case r.err != nil:
		case packet == nil && r.started:
			r.err = io.EOF
		case len(packet) == 0:
		case packet[0] == bandData:
			r.unread, r.started = packet[1:], true
		case packet[0] == bandFatal:
			r.err = &RefusalError{strings.TrimSpace(string(packet[1:]))}
		}
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// readPack gives the pack to consume, then reads to the end of the answer.
func readPack(answer packets, consume func(io.Reader) error) error {
	pack := &packReader{packets: answer}
	err := consume(pack)
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(pack, maxPacket))
	}
	if pack.err != nil && !errors.Is(pack.err, io.EOF) {
		return pack.err // The cause, rather than what a decoder made of it.
	}
	return err
}
