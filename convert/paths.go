package convert

import (
	"io/fs"
	"path"
	"strings"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// within reports whether name is dir or lies below it. Both are clean.
func within(dir, name string) bool {
	return dir == "." || name == dir || len(name) > len(dir) && name[len(dir)] == '/' && name[:len(dir)] == dir
}

// relative returns the path that leads from the folder dir to name.
func relative(dir, name string) string {
	up := ""
	for !within(dir, name) {
		dir, up = path.Dir(dir), up+"../"
	}
	if dir != "." {
		name = strings.TrimPrefix(name[len(dir):], "/")
	}
	return path.Clean(up + name)
}

// localPath cleans a path that a JSON file gives, and reports whether it stays
// below the folder that it is relative to.
func localPath(written string) (string, bool) {
	name := path.Clean(strings.ReplaceAll(written, "\\", "/"))
	return name, fs.ValidPath(name) && !isAbsolute(name) && !strings.Contains(name, "\x00") && limits.CheckPath(name) == nil
}

// isAbsolute recognises every system's form, and a path from the home folder.
func isAbsolute(name string) bool { return rootfs.IsAbsolute(name) || strings.HasPrefix(name, "~/") }

// join is path.Join for a clean folder and one name.
func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}
