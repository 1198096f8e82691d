package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/schemas"
)

// A series is files that differ only in the number in their names.
type series struct {
	name    string
	count   int
	content string
}

func zipOfSeries(t *testing.T, all []series) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	compressor, _ := flate.NewWriter(nil, flate.BestSpeed)
	w.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) {
		compressor.Reset(out)
		return compressor, nil
	})
	for _, s := range all {
		content := []byte(s.content)
		for i := range s.count {
			header := &zip.FileHeader{Name: strings.ReplaceAll(s.name, "#", fmt.Sprint(i))}
			if len(content) > 0 {
				header.Method = zip.Deflate
			}
			file, err := w.CreateHeader(header)
			if err == nil {
				_, err = file.Write(content)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func TestOversizedPackagesFitInLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes hundreds of megabytes")
	}
	t.Parallel()
	// The test binary will not do: the race detector and C's thread stacks count against the cap.
	program := filepath.Join(t.TempDir(), "agentpkg")
	build := exec.Command(testenv.Program(t, "go"), "build", "-o", program, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	many := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	native := func(more string) series {
		return series{"plugin.json", 1, `{"$schema": "` + schemas.PluginID + `", "name": "p"` + more + `}`}
	}
	claude := func(more string) series { return series{".claude-plugin/plugin.json", 1, `{"name": "p"` + more + `}`} }
	servers := func(key, args string) series {
		return series{"mcp.json", 1, `{"$schema": "` + schemas.MCPID + `", "mcpServers": {"` + key + `": {"type": "stdio", "command": "x", "args": ` + args + `}}}`}
	}
	body := strings.Repeat("Some words on a line.\n", 45_000)
	for name, test := range map[string]struct {
		files    []series
		installs bool
		says     string
	}{
		"values":            {[]series{native(`, "keywords": ` + many("1", 4_000_000))}, false, "50,000 values"},
		"faults":            {[]series{native(`, "keywords": ` + many("1", 49_000))}, false, "`keywords.0` must be a string"},
		"vendor's values":   {[]series{claude(`, "keywords": ` + many("1", 4_000_000))}, false, "50,000 values"},
		"behind a comment":  {[]series{claude(`, /* " */ "keywords": ` + many("1", 140_000))}, false, "50,000 values"},
		"nesting":           {[]series{claude(`, "x": ` + strings.Repeat("[", 9000) + strings.Repeat("]", 9000))}, false, "100 levels"},
		"server's values":   {[]series{native(""), servers("s", many("1", 4_000_000))}, true, "50,000 values"},
		"long server key":   {[]series{native(""), servers(strings.Repeat("s", 1<<20), many("1", 49_000))}, true, "1,024 bytes"},
		"catalogue":         {[]series{{"marketplace.json", 1, `{"plugins": ` + many("{}", 2_600_000) + `}`}}, false, "400,000 values"},
		"many server files": {[]series{claude(`, "mcpServers": ["./m0.json", "./m1.json"]`), {"m#.json", 2, `{"s": {"command": "x", "args": ` + many(`""`, 30_000) + `}}`}}, false, "together"},
		"descriptions":      {[]series{{"p#/.claude-plugin/plugin.json", 40, `{"description": "` + strings.Repeat("a", 7<<20) + `"}`}}, false, "48 MiB"},
		"folders":           {[]series{{"#/f", 101_000, ""}}, false, "100,000 folders"},
		"entries":           {[]series{{"d/#", 500_100, ""}}, false, "500,000 entries"},
		"fewer entries":     {[]series{native(""), {"d/#", 499_000, ""}}, false, "50,000 entries"},
		"repairs": {[]series{
			claude(""), {"commands/c#.md", 140, body}, {"skills/s#/SKILL.md", 140, "---\nname: other\ndescription: d\n---\n" + body},
		}, true, "140 commands"},
		"frontmatter": {[]series{native(""), {"skills/s/SKILL.md", 1, "---\nname: s\ndescription: d\n" + strings.Repeat("a: 1\n", 10_000) + "---\n"}}, true, "1 skill"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPerson(t)
			if err := os.WriteFile(filepath.Join(p.project, "p.zip"), zipOfSeries(t, test.files), 0o644); err != nil {
				t.Fatal(err)
			}
			command := exec.Command("/bin/sh", "-c", `ulimit -d 262144 && exec "$0" install --yes ./p.zip`, program)
			command.Dir, command.Env = p.project, p.env
			output, err := command.CombinedOutput()
			if (err == nil) != test.installs || command.ProcessState.ExitCode() > 1 || !bytes.Contains(output, []byte(test.says)) || len(output) > 64<<10 {
				t.Errorf("%v, and %d bytes of output:\n%.2000s", err, len(output), output)
			}
		})
	}
}
