// Package limits names the sizes past which input is refused. Each is far above
// anything seen in published plugins; they bound what hostile input can cost.
package limits

import (
	"errors"
	"fmt"
	"strings"
)

// A Limit is one bound, with the words that name it in a refusal.
type Limit struct {
	Max  int64
	name string
}

// The limits. Nothing is ever cut to fit one.
var (
	PluginBytes      = Limit{512 << 20, "512 MiB for one plugin"}
	PluginEntries    = Limit{50_000, "50,000 entries for one plugin"}
	SourceBytes      = Limit{2 << 30, "2 GiB for one unpacked source"}
	SourceEntries    = Limit{500_000, "500,000 entries for one source"}
	SourceFolders    = Limit{100_000, "100,000 folders in a search for plugins"}
	SourceListing    = Limit{48 << 20, "48 MiB for the list of what a source holds"}
	Window           = Limit{128 << 20, "128 MiB for a compression window"}
	SkillFile        = Limit{1 << 20, "1 MiB for a SKILL.md"}
	Frontmatter      = Limit{64 << 10, "64 KiB for frontmatter"}
	JSONFile         = Limit{8 << 20, "8 MiB for a JSON file"}
	JSONValues       = Limit{50_000, "50,000 values for a JSON file"}
	JSONLevels       = Limit{100, "100 levels of nesting for a JSON file"}
	JSONName         = Limit{1024, "1,024 bytes for a name in a JSON file"}
	CatalogueValues  = Limit{400_000, "400,000 values for a marketplace"}
	CatalogueEntries = Limit{50_000, "50,000 entries for a marketplace"}
	SkillResource    = Limit{16 << 20, "16 MiB for a file that a skill reads"}
	SkillLevels      = Limit{16, "16 levels of folders above a loose skill"}
	SkillFolders     = Limit{20_000, "20,000 folders that are not skills"}
	StoredFile       = Limit{64 << 20, "64 MiB for a receipt or state file"}
	Ledger           = Limit{4 << 30, "4 GiB for the record of what was linked"}
	Message          = Limit{32 << 20, "32 MiB for one MCP message"}
	Secret           = Limit{64 << 10, "64 KiB for a secret"}
	PathLevels       = Limit{64, "64 levels for a path"}
	PathBytes        = Limit{1024, "1,024 bytes for a path"}
)

// ErrExceeded is in the chain of every refusal.
var ErrExceeded = errors.New("over the limit")

// Check refuses a quantity above the limit. Callers add the subject.
func (l Limit) Check(n int64) error {
	if n > l.Max {
		return fmt.Errorf("%w of %s", ErrExceeded, l.name)
	}
	return nil
}

// CheckPath refuses a slash-separated path that is too deep or too long.
func CheckPath(name string) error {
	if err := PathLevels.Check(int64(strings.Count(name, "/") + 1)); err != nil {
		return err
	}
	return PathBytes.Check(int64(len(name)))
}
