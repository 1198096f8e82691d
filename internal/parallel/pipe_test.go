package parallel

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func TestAPipeDeliversEveryByteAndThenTheEnd(t *testing.T) {
	broken := errors.New("broken")
	for _, size := range []int{0, 1, 128 << 10, 128<<10 + 1, 3 << 20} {
		data := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		for _, end := range []error{nil, broken} {
			var got []byte
			consume := func(r io.Reader) (err error) {
				got, err = io.ReadAll(r)
				return err
			}
			err := Pipe(func(w io.Writer) error {
				_, err := w.Write(data)
				return errors.Join(err, end)
			}, consume)
			if !errors.Is(err, end) || !bytes.Equal(got, data) {
				t.Errorf("written: %d of %d bytes, then %v", len(got), size, err)
			}
			var source io.Reader = bytes.NewReader(data)
			if end != nil {
				source = io.MultiReader(source, iotest.ErrReader(end))
			}
			if err := ReadAhead(iotest.DataErrReader(source), consume); !errors.Is(err, end) || !bytes.Equal(got, data) {
				t.Errorf("read ahead: %d of %d bytes, then %v", len(got), size, err)
			}
		}
	}
}

func TestAConsumerThatStopsEndsAnEndlessProducer(t *testing.T) {
	enough := errors.New("enough")
	if err := ReadAhead(rand.NewChaCha8([32]byte{}), func(io.Reader) error { return enough }); !errors.Is(err, enough) {
		t.Error(err)
	}
}
