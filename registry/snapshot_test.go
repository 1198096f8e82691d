package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/manifest"
)

func TestDiscovery(t *testing.T) {
	t.Parallel()
	s := snapshotOf(t, files{
		"loose/cpp/cpp-router/SKILL.md":            "---\ndescription: Use when: routing\n---\n",
		"loose/cpp/cpp-router/examples/x/SKILL.md": skillFile("x", "a resource, not a skill"),
		"loose/a-link":                               "-> cpp/cpp-router",
		"loose/cpp/loop":                             "-> ..",
		"loose/self":                                 "-> self",
		"loose/above":                                "-> ..",
		"loose/linked":                               "-> ../elsewhere/real",
		"elsewhere/real/SKILL.md":                    skillFile("other-name", "kept elsewhere"),
		"loose/from-plugin":                          "-> ../plugins/p/skills/one",
		"loose/.hidden/SKILL.md":                     skillFile("hidden", "d"),
		"loose/node_modules/m/SKILL.md":              skillFile("m", "d"),
		"loose/off/SKILL.md.disabled":                skillFile("off", "d"),
		"loose/marked/SKILL.md":                      skillFile("marked", "d"),
		"loose/marked/SKILL.md.disabled":             "",
		"loose/bare/SKILL.md":                        "---\nname: bare\n---\n",
		"loose/folder/SKILL.md/file":                 "",
		"loose/plan9/SKILL.md":                       skillFile("plan9", "d", "platform: plan9"),
		"plugins/p/plugin.json":                      manifestFile("p"),
		"plugins/p/skills/one/SKILL.md":              skillFile("one", "d"),
		"plugins/p/skills/bad/SKILL.md":              skillFile("wrong", "d"),
		"plugins/p/skills/resting/SKILL.md.disabled": skillFile("resting", "d"),
		"plugins/broken/plugin.json":                 "{",
		"plugins/.staging/plugin.json":               manifestFile("staging"),
		"plugins/README.md":                          "",
	})
	equal(t, states(s), "@user:bare=invalid @user:cpp/cpp-router=active @user:folder=invalid @user:linked=active @user:marked=disabled "+
		"@user:off=disabled @user:plan9=inactive p:bad=invalid p:one=active p:resting=disabled")
	equal(t, must(s.Resolve("cpp-router")).Description, "Use when: routing")
	holds(t, must(s.Resolve("p:bad")).Reason, "skills/bad/SKILL.md:2: `name` is `wrong`")
	equal(t, len(s.Plugins()), 2)
	equal(t, s.Plugin("broken").Status, manifest.Failed)
	equal(t, fmt.Sprint(s.Plugin("p").Summary().Skills), "[one]")
}

func TestSearchIsBounded(t *testing.T) {
	t.Parallel()
	s := snapshotOf(t, files{
		"loose/" + strings.Repeat("d/", 16) + "near/SKILL.md": skillFile("near", "d"),
		"loose/" + strings.Repeat("d/", 17) + "far/SKILL.md":  skillFile("far", "d"),
	})
	equal(t, len(s.Skills()), 1)
	equal(t, s.Diagnostics()[0].Code, CodeSearchLimit)
}

func TestPlatform(t *testing.T) {
	t.Parallel()
	_, config := world(t, files{
		"loose/a/SKILL.md": skillFile("a", "d", "platform: macOS"),
		"loose/b/SKILL.md": skillFile("b", "d", "platform: [linux, windows]"),
		"loose/c/SKILL.md": skillFile("c", "d", "metadata:", "  platform: win32, darwin"),
	})
	config.Platform = "darwin"
	equal(t, states(Load(config)), "@user:a=active @user:b=inactive @user:c=active")
}

func TestTiesAndWhatShadowsNothing(t *testing.T) {
	t.Parallel()
	_, config := world(t, files{
		"loose/off/x/SKILL.md":        skillFile("x", "d"),
		"loose/invalid/x/SKILL.md":    "no frontmatter",
		"loose/plan9/x/SKILL.md":      skillFile("x", "d", "platform: plan9"),
		"plugins/a/plugin.json":       manifestFile("a"),
		"plugins/a/skills/x/SKILL.md": skillFile("x", "d"),
		"plugins/b/plugin.json":       manifestFile("b"),
		"plugins/b/skills/x/SKILL.md": skillFile("x", "d"),
	})
	config.Roots[0].Disabled = map[string]bool{"@user:off/x": true}
	config.Roots = append(config.Roots, Root{Kind: OnePackage, FS: fstest.MapFS{
		"plugin.json": {Data: []byte(manifestFile("host"))}, "skills/x/SKILL.md": {Data: []byte(skillFile("x", "d"))},
	}})
	s := Load(config)
	equal(t, states(s), "@user:invalid/x=invalid @user:off/x=disabled @user:plan9/x=inactive a:x=ambiguous b:x=ambiguous host:x=shadowed")
	_, err := s.Resolve("x")
	is(t, err, ErrAmbiguous)
	holds(t, err.Error(), "`a:x` or `b:x`")
	for _, skill := range s.Skills() {
		equal(t, must(s.Resolve(skill.ID)), skill)
	}
	equal(t, must(s.Load("host:x", "", Model)).Body, "Body of x.\n")

	config.Roots[1].Disabled = map[string]bool{"a": true}
	s = s.Reload(config)
	equal(t, must(s.Resolve("/x")).ID, "b:x")
	equal(t, must(s.Resolve("host:x")).Winner.ID, "b:x")
}

func TestReplacementAndTrust(t *testing.T) {
	t.Parallel()
	dir, config := world(t, files{
		"project/p/plugin.json":         manifestFile("p"),
		"project/p/skills/new/SKILL.md": skillFile("new", "d"),
		"plugins/p/plugin.json":         manifestFile("p"),
		"plugins/p/skills/old/SKILL.md": skillFile("old", "d"),
		"plugins/q/plugin.json":         manifestFile("q"),
		"loose/mine/SKILL.md":           skillFile("mine", "d"),
		"theirs/claim":                  "-> ../loose/mine",
	})
	config.Roots = append([]Root{
		{Kind: LooseSkills, Scope: "project", Dir: filepath.Join(dir, "theirs"), Untrusted: true},
		{Kind: PluginsFolder, Scope: "project", Dir: filepath.Join(dir, "project"), Untrusted: true},
	}, config.Roots...)
	s := Load(config)
	equal(t, states(s), "@user:mine=active p:old=active")
	equal(t, fmt.Sprint(IDs(s.HeldBack())), "[p:new]")
	equal(t, s.Plugin("p").Root.Scope, "user")

	config.Roots[1].Untrusted = false
	s = Load(config)
	equal(t, states(s), "p:new=active @user:mine=active")
	equal(t, s.Plugins()[1].ReplacedBy, s.Plugin("p"))

	config.OnlyPlugin = "q"
	s = Load(config)
	equal(t, len(s.Plugins())+len(s.Skills()), 1)
	config.OnlyPlugin = "../project/p"
	equal(t, len(Load(config).Plugins()), 0)
}

func TestRootsThatShareAPrefix(t *testing.T) {
	t.Parallel()
	dir, config := world(t, files{"loose/x/SKILL.md": skillFile("x", "d"), "skills/x/SKILL.md": skillFile("x", "d")})
	config.Roots[1] = Root{Kind: LooseSkills, Scope: "user", Dir: filepath.Join(dir, "skills")}
	equal(t, states(Load(config)), "@user:x=active @user:skills/x=shadowed")
}

func TestNamesResolveHoweverAccentsAreComposed(t *testing.T) {
	t.Parallel()
	s := snapshotOf(t, files{"loose/cafe\u0301/SKILL.md": skillFile("x", "d")})
	equal(t, must(s.Load("caf\u00e9", "", Model)).Skill, must(s.Resolve("@user:cafe\u0301")))
}

func TestFoldersAndFingerprint(t *testing.T) {
	t.Parallel()
	dir, config := world(t, files{"plugins/p/plugin.json": manifestFile("p"), "plugins/p/skills/a/SKILL.md": skillFile("a", "d")})
	s := Load(config)
	var want []string
	for _, name := range []string{"", "plugins", "plugins/p", "plugins/p/skills", "plugins/p/skills/a"} {
		want = append(want, filepath.Join(dir, name))
	}
	if !slices.Equal(s.Folders(), want) {
		t.Errorf("folders are %v, want %v", s.Folders(), want)
	}
	equal(t, s.Reload(config).Fingerprint(), s.Fingerprint())
	testenv.WriteFiles(t, dir, files{"plugins/p/skills/a/SKILL.md": skillFile("a", "d") + "more"})
	if s.Reload(config).Fingerprint() == s.Fingerprint() {
		t.Error("an edit left the fingerprint as it was")
	}
	is(t, os.RemoveAll(filepath.Join(dir, "plugins")), nil)
	equal(t, states(s.Reload(config)), "")
}
