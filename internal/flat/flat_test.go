package flat

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"
)

type sample struct {
	Text         string
	Least, Most  int64
	Unsigned     uint64
	Yes, No      bool
	Nil, Empty   []string
	Raw          map[string]json.RawMessage
	Next, Absent *sample
	Items        []struct{ Name string }
	unexported   int
}

func full() sample {
	return sample{
		Text: "naïve \xff", Least: math.MinInt64, Most: math.MaxInt64, Unsigned: math.MaxUint64, Yes: true, Empty: []string{},
		Raw: map[string]json.RawMessage{"a": []byte(`{"b": 1}`), "": nil}, Next: &sample{Text: "inner"},
		Items: []struct{ Name string }{{"one"}, {""}},
	}
}

func TestAValueComesBackExactly(t *testing.T) {
	stored := full()
	stored.unexported = 1
	var got sample
	rest, ok := Decode(append(Encode(&stored), "tail"...), &got)
	if !ok || string(rest) != "tail" || !reflect.DeepEqual(got, full()) {
		t.Errorf("got %+v, %q, %v", got, rest, ok)
	}
}

func TestDataThatEndsTooSoonIsRefused(t *testing.T) {
	stored := full()
	data := Encode(&stored)
	for size := range data {
		if _, ok := Decode(data[:size], new(sample)); ok {
			t.Errorf("%d of %d bytes passed", size, len(data))
		}
	}
}

func FuzzDecode(f *testing.F) {
	stored := full()
	f.Add(Encode(&stored))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second sample
		if _, ok := Decode(data, &first); !ok {
			return
		}
		if _, ok := Decode(Encode(&first), &second); !ok || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v", first, second)
		}
	})
}
