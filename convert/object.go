package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	fastjson "github.com/go-json-experiment/json/v1"

	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/schemas"
)

// An object is a JSON object whose members may have any shape. Its methods read
// a member of the wrong type as absent.
type object map[string]json.RawMessage

// parseObject accepts comments and trailing commas, as several vendors do.
func parseObject(data []byte, values limits.Limit) (object, error) {
	decode := func(data []byte) (o object, err error) {
		if err = jsondoc.CheckValues(data, values); err == nil {
			err = jsondoc.Unmarshal(data, &o)
		}
		return o, err
	}
	o, err := decode(data)
	if _, invalid := errors.AsType[*jsondoc.SyntaxError](err); invalid {
		if standard, ok := jsondoc.Standardize(data); ok {
			return decode(standard)
		}
	}
	return o, err
}

// unreadable describes a failure of readObject.
func unreadable(code schemas.Code, file string, err error) schemas.Diagnostic {
	d := schemas.Diagnostic{Severity: schemas.Error, Code: code, Path: file, Message: "cannot be read: " + err.Error()}
	if syntax, ok := errors.AsType[*jsondoc.SyntaxError](err); ok {
		d.Line, d.Message, d.Hint = syntax.Line, "not valid JSON: "+syntax.Reason, "correct the syntax at this line"
	} else if errors.Is(err, limits.ErrExceeded) {
		d.Code, d.Message, d.Hint = schemas.CodeTooLarge, "is "+err.Error(), "make it smaller"
	}
	return d
}

func asObject(value json.RawMessage) object {
	if len(value) == 0 || value[0] != '{' {
		return nil
	}
	var o object
	if fastjson.Unmarshal(value, &o) != nil {
		return nil
	}
	return o
}

// asText returns a string, or a number or boolean as it is written.
func asText(value json.RawMessage) (string, bool) {
	switch {
	case len(value) == 0 || strings.IndexByte("{[n", value[0]) >= 0:
		return "", false
	case value[0] != '"':
		return string(value), true
	}
	var s string
	err := fastjson.Unmarshal(value, &s)
	return s, err == nil
}

// asList returns the items of an array. Any other value but null is a list of one.
func asList(value json.RawMessage) []json.RawMessage {
	var items []json.RawMessage
	if len(value) > 0 && fastjson.Unmarshal(value, &items) != nil {
		return []json.RawMessage{value}
	}
	return items
}

func (o object) has(key string) bool {
	return len(o[key]) > 0 && !bytes.Equal(o[key], []byte("null"))
}

// text returns the first of the members that holds any text.
func (o object) text(keys ...string) string {
	for _, key := range keys {
		if s, _ := asText(o[key]); s != "" {
			return s
		}
	}
	return ""
}

// texts returns the text items of all the members.
func (o object) texts(keys ...string) []string {
	var all []string
	for _, key := range keys {
		for _, item := range asList(o[key]) {
			if s, ok := asText(item); ok {
				all = append(all, s)
			}
		}
	}
	return all
}

func (o object) object(key string) object { return asObject(o[key]) }
func (o object) keys() []string           { return slices.Sorted(maps.Keys(o)) }

// encode is for values that are known to have a JSON form.
func encode[T any](value T) []byte {
	data, _ := jsondoc.Marshal(value)
	return data
}
