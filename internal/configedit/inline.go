package configedit

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// An inlineTable is a top-level `name = {...}`. No header can add to one, so an
// entry of ours goes first within its braces.
type inlineTable struct {
	// inside is the offset after the opening brace.
	inside  int
	members []member
}

type member struct {
	keys       []string
	start, end int
}

func keysOf(node *unstable.Node) (keys []string) {
	for key := node.Key(); key.Next(); {
		keys = append(keys, string(key.Node().Data))
	}
	return keys
}

// inlineParent returns the inline table that an entry belongs in, or nil.
func (d *tomlDocument) inlineParent(entry Entry) *inlineTable {
	var parser unstable.Parser
	parser.Reset([]byte(d.text))
	for parser.NextExpression() && parser.Expression().Kind == unstable.KeyValue {
		node := parser.Expression()
		if node.Value().Kind != unstable.InlineTable || !slices.Equal(keysOf(node), entry.Path[:len(entry.Path)-1]) {
			continue
		}
		table := &inlineTable{inside: int(node.Value().Raw.Offset) + 1}
		for child := node.Value().Children(); child.Next(); {
			raw := child.Node().Raw
			table.members = append(table.members, member{keysOf(child.Node()), int(raw.Offset), int(raw.Offset + raw.Length)})
		}
		return table
	}
	return nil
}

func (d *tomlDocument) addInline(table *inlineTable, key string, fields []string) {
	at, text := table.inside, key+" = { "+strings.Join(fields, ", ")+" }"
	if len(table.members) > 0 {
		at, text = table.members[0].start, text+", "
	}
	d.text = d.text[:at] + text + d.text[at:]
}

// removeInline takes an entry out with one comma, unless a comment could go with it.
func (d *tomlDocument) removeInline(entry Entry) (removed bool) {
	table := d.inlineParent(entry)
	if table == nil {
		return false
	}
	i := slices.IndexFunc(table.members, func(m member) bool { return slices.Equal(m.keys, entry.Path[len(entry.Path)-1:]) })
	if i < 0 {
		return false
	}
	start, end := table.members[i].start, table.members[i].end
	if i+1 < len(table.members) {
		end = table.members[i+1].start
	} else if i > 0 {
		start = table.members[i-1].end
	}
	if cut := d.text[start:end]; strings.Contains(cut, "#") && strings.Contains(cut, "\n") {
		return false
	}
	d.text = d.text[:start] + d.text[end:]
	return true
}
