package convert

import (
	"encoding/json"
	"fmt"
	"maps"
)

// listedEntry is the stored form of a catalogue's entry.
type listedEntry struct {
	Layout Layout `json:"layout"`
	Fields object `json:"fields"`
}

// Listed returns what the catalogue says about a candidate, as one line of JSON,
// for when that catalogue cannot be read again. The source is left out, since
// it may hold credentials.
func (c Candidate) Listed() string {
	if c.entry == nil {
		return ""
	}
	fields := maps.Clone(c.entry.fields)
	delete(fields, "source")
	listed, _ := json.Marshal(listedEntry{c.entry.layout, fields}) // The fields were read as JSON.
	return string(listed)
}

// Relist is the reverse of [Candidate.Listed] for a remote entry.
func Relist(name, listed string, remote Remote) (Candidate, error) {
	var stored listedEntry
	if err := json.Unmarshal([]byte(listed), &stored); err != nil {
		return Candidate{}, fmt.Errorf("its stored marketplace entry is damaged: %w", err)
	}
	c := Candidate{Name: name, Remote: &remote, entry: &entry{fields: stored.Fields, layout: stored.Layout}}
	c.describe(stored.Fields)
	return c, nil
}
