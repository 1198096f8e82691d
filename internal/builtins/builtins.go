// Package builtins holds the packages that ship inside the binary.
package builtins

import (
	"embed"
	"io/fs"
)

// The folder names, in a plugins folder, of the two packages that are always there.
const (
	Name     = "builtins"
	MySkills = "my-skills"
)

// Reserved reports whether a plugin's name is that of one of those two.
func Reserved(name string) bool { return name == Name || name == MySkills }

//go:embed package
var files embed.FS

//go:embed my-skills.json
var mySkillsManifest string

// FS returns the builtins package, with plugin.json at its root.
func FS() fs.FS {
	sub, _ := fs.Sub(files, "package") // It fails only for a malformed name.
	return sub
}

// MySkillsManifest returns the plugin.json that the user's own package starts with.
func MySkillsManifest() []byte { return []byte(mySkillsManifest) }
