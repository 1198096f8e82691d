package link

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/agentpkg/agentpkg/internal/link/ledger"
)

// A pathList holds sorted paths in a fifth of their room. Each is the length that it
// shares with the one before, the length of the rest, and the rest.
type pathList []byte

// listOf sorts its argument.
func listOf(paths []string) (list pathList) {
	slices.Sort(paths)
	last := ""
	for _, name := range slices.Compact(paths) {
		shared := 0
		for shared < min(len(name), len(last)) && name[shared] == last[shared] {
			shared++
		}
		list = binary.AppendUvarint(binary.AppendUvarint(list, uint64(shared)), uint64(len(name)-shared))
		list, last = append(list, name[shared:]...), name
	}
	return list
}

func (list pathList) all(yield func(string) bool) {
	for name := ""; len(list) > 0; {
		shared, n := binary.Uvarint(list)
		length, m := binary.Uvarint(list[n:])
		rest := list[n+m:]
		if name, list = name[:shared]+string(rest[:length]), rest[length:]; !yield(name) {
			return
		}
	}
}

// A fileList holds files in the order of their paths.
type fileList struct {
	paths pathList
	files []ledger.File
}

func fileListOf(files map[string]ledger.File) fileList {
	names := slices.Collect(maps.Keys(files))
	list := fileList{listOf(names), make([]ledger.File, len(names))}
	for i, name := range names {
		list.files[i] = files[name]
	}
	return list
}

func (list fileList) all(yield func(string, ledger.File) bool) {
	i := 0
	for name := range list.paths.all {
		if !yield(name, list.files[i]) {
			return
		}
		i++
	}
}
