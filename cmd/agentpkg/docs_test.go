package main

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
)

var rewrite = flag.Bool("rewrite", false, "write docs/commands.md from the commands' own help")

// projectFiles reads the repository's files with an ending, by slash path. Tests and their data are left out.
func projectFiles(t *testing.T, extension string) map[string]string {
	files, root := map[string]string{}, os.DirFS(testenv.Root())
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == "testdata" || entry.Name() == ".ci" || entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case path.Ext(name) == extension && !strings.HasSuffix(name, "_test.go"):
			var data []byte
			data, err = fs.ReadFile(root, name)
			files[name] = string(data)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

func newRoot() *cobra.Command {
	root := (&cli{}).rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	return root
}

// TestDocsNameRealCommands covers the manual, the built-in skills and the hints in the code.
func TestDocsNameRealCommands(t *testing.T) {
	root, checked := newRoot(), 0
	mention := regexp.MustCompile("(?m)(?:^|`)agentpkg ([^`#|\n\"]+)")
	for _, extension := range []string{".md", ".go"} {
		for name, content := range projectFiles(t, extension) {
			for _, match := range mention.FindAllStringSubmatch(content, -1) {
				if line, _, _ := strings.Cut(match[1], " -- "); !isProse(match[0], content) {
					checked++
					if err := checkCommandLine(root, strings.Fields(line)); err != nil {
						t.Errorf("%s: agentpkg %s: %v", name, line, err)
					}
				}
			}
		}
	}
	if checked < 200 {
		t.Errorf("only %d commands were found", checked)
	}
}

// isProse tells a sentence that starts a line with our name from a command in a code block.
func isProse(mention, content string) bool {
	before, _, _ := strings.Cut(content, "\n"+mention)
	return mention[0] != '`' && strings.Count(before, "```")%2 == 0
}

func checkCommandLine(root *cobra.Command, words []string) error {
	command, rest, err := root.Find(words)
	if err != nil {
		return err
	}
	command.InitDefaultHelpFlag()
	isName := regexp.MustCompile(`^[a-z-]+$`)
	if command.HasSubCommands() && len(rest) > 0 && isName.MatchString(rest[0]) && rest[0][0] != '-' {
		return fmt.Errorf("`%s` has no command `%s`", command.CommandPath(), rest[0])
	}
	for _, word := range rest {
		name, isFlag := strings.CutPrefix(strings.Trim(word, "[]"), "--")
		if name, _, _ = strings.Cut(name, "="); isFlag && isName.MatchString(name) && command.Flag(name) == nil {
			return fmt.Errorf("there is no flag `--%s`", name)
		}
	}
	return nil
}

// TestGuidesRun runs each guide's shell blocks in order, as a reader would.
func TestGuidesRun(t *testing.T) {
	t.Parallel()
	github, examples := t.TempDir(), testenv.ReadFiles(t, filepath.Join(testenv.Root(), "examples", "marketplace"))
	testgit.New(t, filepath.Join(github, "acme", "plugins"), examples)
	testgit.New(t, filepath.Join(github, "obra", "superpowers"), map[string]string{"SKILL.md": "---\nname: stand-in\ndescription: Stands in.\n---\n"})
	host, docs := testgit.Serve(t, github, testgit.Options{}), projectFiles(t, ".md")
	for _, guide := range []string{"README.md", "docs/plugins.md", "docs/teams.md", "docs/authors.md"} {
		t.Run(guide, func(t *testing.T) {
			t.Parallel()
			script := "git init --quiet\n"
			for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(docs[guide], -1) {
				script += block[1]
			}
			// This very test is what `go test` runs, and it has the command built already.
			script = strings.NewReplacer("go test ./...", "", "go install ./cmd/agentpkg", "", "go run ./cmd/agentpkg", "agentpkg").Replace(script)
			p := newPerson(t, append(host.AsGitHub(), "PATH="+os.Getenv("PATH"))...)
			testenv.WriteFiles(t, filepath.Join(p.project, "examples", "marketplace"), examples)
			shell := exec.Command(testenv.Program(t, "sh"), "-exc", script)
			shell.Dir, shell.Env = p.project, p.env
			if out, err := shell.CombinedOutput(); err != nil || len(p.plugins()) == 0 {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func TestEveryCodeIsDocumented(t *testing.T) {
	t.Parallel()
	page, declared := projectFiles(t, ".md")["docs/diagnostics.md"], map[string]bool{}
	for name, content := range projectFiles(t, ".go") {
		for _, match := range regexp.MustCompile(`Code = "([^"]+)"`).FindAllStringSubmatch(content, -1) {
			if declared[match[1]] = true; !strings.Contains(page, "`"+match[1]+"`") {
				t.Errorf("%s declares the code %s, which is not documented", name, match[1])
			}
		}
	}
	_, tables, _ := strings.Cut(page, "\n## ")
	for _, match := range regexp.MustCompile("(?m)^\\| `([^`]+)`").FindAllStringSubmatch(tables, -1) {
		if !declared[match[1]] {
			t.Errorf("the code %s is documented, but does not exist", match[1])
		}
	}
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for name, content := range projectFiles(t, ".md") {
		for _, match := range regexp.MustCompile(`\]\(([^):#]+)[#)]`).FindAllStringSubmatch(content, -1) {
			if _, err := os.Stat(filepath.Join(testenv.Root(), path.Dir(name), match[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, match[1])
			}
		}
	}
}

func TestCommandReferenceIsCurrent(t *testing.T) {
	const marker = "<!-- The rest is written by `go test ./cmd/agentpkg -run CommandReference -rewrite`. -->\n"
	page := projectFiles(t, ".md")["docs/commands.md"]
	introduction, _, _ := strings.Cut(page, marker)
	want := introduction + marker + reference((&cli{}).rootCommand())
	if *rewrite {
		testenv.WriteFiles(t, testenv.Root(), map[string]string{"docs/commands.md": want})
	} else if page != want {
		t.Error("docs/commands.md is out of date; run this test with -rewrite")
	}
}

func reference(command *cobra.Command) string {
	var page strings.Builder
	for _, subcommand := range command.Commands() {
		page.WriteString(reference(subcommand))
	}
	if command.HasSubCommands() {
		return page.String()
	}
	about := command.Short + "."
	if command.Long != "" {
		about = command.Long
	}
	fmt.Fprintf(&page, "\n## `%s`\n\n%s\n", strings.TrimSuffix(command.UseLine(), " [flags]"), about)
	if command.HasAvailableLocalFlags() {
		page.WriteString("\n| Flag | Effect |\n|---|---|\n")
	}
	command.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if value, usage := pflag.UnquoteUsage(f); !f.Hidden {
			fmt.Fprintf(&page, "| `%s` | %s |\n", strings.TrimSpace("--"+f.Name+" "+value), usage)
		}
	})
	return page.String()
}
