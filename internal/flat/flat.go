// Package flat stores plain values for the very program that wrote them.
//
// Every reading command starts by decoding a cache, and encoding/gob takes longer to
// work out its types than the command takes for the rest. Here nothing describes a
// type, and decoded text and bytes point into the data and are not copied.
//
// A value is its exported fields in order. Integers and lengths are varints; the
// length of a slice or map counts from 1, so that nil stays nil.
package flat

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

// Encode returns a value's stored form. It panics on a kind that has none, such as
// an interface.
func Encode[T any](value *T) []byte { return Append(nil, value) }

// Append is Encode into a buffer.
func Append[T any](out []byte, value *T) []byte { return encode(out, reflect.ValueOf(value).Elem()) }

func encode(out []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return append(binary.AppendUvarint(out, uint64(v.Len())), v.String()...)
	case kind == reflect.Struct:
		for i := range v.NumField() { //nolint:modernize // Value.Fields describes each field, at many times the cost.
			if field := v.Field(i); field.CanInterface() {
				out = encode(out, field)
			}
		}
		return out
	case v.IsZero():
		return append(out, 0)
	case v.CanInt():
		return binary.AppendUvarint(out, uint64(v.Int()))
	case v.CanUint():
		return binary.AppendUvarint(out, v.Uint())
	case kind == reflect.Bool:
		return append(out, 1)
	case kind == reflect.Pointer:
		return encode(append(out, 1), v.Elem())
	case kind == reflect.Map:
		out = binary.AppendUvarint(out, uint64(v.Len())+1)
		for key, value := range v.Seq2() {
			out = encode(encode(out, key), value)
		}
		return out
	case isBytes(v):
		return append(binary.AppendUvarint(out, uint64(v.Len())+1), v.Bytes()...)
	case kind == reflect.Slice:
		out = binary.AppendUvarint(out, uint64(v.Len())+1)
		for i := range v.Len() {
			out = encode(out, v.Index(i))
		}
		return out
	}
	panic("flat: cannot store a " + v.Type().String())
}

func isBytes(v reflect.Value) bool {
	return v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8
}

// Decode fills a zero value from the start of data, which must never change
// afterwards, and returns the rest. It reports false when data ends too soon.
func Decode[T any](data []byte, value *T) (rest []byte, ok bool) {
	d := decoder{rest: data}
	d.decode(reflect.ValueOf(value).Elem())
	return d.rest, !d.short
}

type decoder struct {
	rest  []byte
	short bool
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	d.rest, d.short = d.rest[max(size, 0):], d.short || size <= 0
	return n
}

// length bounds a count of things that each take a byte or more.
func (d *decoder) length(n uint64) int {
	if n > uint64(len(d.rest)) {
		d.short = true
		return 0
	}
	return int(n)
}

func (d *decoder) take(n uint64) []byte {
	size := d.length(n)
	taken := d.rest[:size:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *decoder) decode(v reflect.Value) {
	kind := v.Kind()
	if kind == reflect.Struct {
		for i := range v.NumField() { //nolint:modernize // Value.Fields describes each field, at many times the cost.
			if field := v.Field(i); field.CanSet() {
				d.decode(field)
			}
		}
		return
	}
	switch n := d.number(); {
	case n == 0:
	case kind == reflect.String:
		text := d.take(n)
		v.SetString(unsafe.String(unsafe.SliceData(text), len(text)))
	case v.CanInt():
		v.SetInt(int64(n))
	case v.CanUint():
		v.SetUint(n)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(v.Elem())
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range d.length(n - 1) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			d.decode(key)
			d.decode(value)
			v.SetMapIndex(key, value)
		}
	case isBytes(v):
		v.SetBytes(d.take(n - 1))
	case kind == reflect.Slice:
		size := d.length(n - 1)
		v.Grow(max(size, 1))
		v.SetLen(size)
		v.SetCap(size) // Slices are shared, so an append must copy.
		for i := range size {
			d.decode(v.Index(i))
		}
	}
}
