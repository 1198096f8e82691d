package builtins

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/manifest"
)

func TestPackagesAreStrictlyValid(t *testing.T) {
	builtins := manifest.LoadStrict(FS())
	mine := manifest.LoadStrict(fstest.MapFS{manifest.File: {Data: MySkillsManifest()}})
	for name, p := range map[string]*manifest.Package{Name: builtins, MySkills: mine} {
		if found := p.Diagnostics; p.Manifest.Name != name || len(found) > 0 {
			t.Errorf("%s loads as %q with %v", name, p.Manifest.Name, found)
		}
	}
	var names []string
	for _, s := range builtins.Skills {
		names = append(names, s.Name)
	}
	if want := []string{"deep-research", "install-plugin", "manage-skills", "self-knowledge"}; !slices.Equal(names, want) {
		t.Errorf("skills are %v, want %v", names, want)
	}
}
