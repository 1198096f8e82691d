package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mholt/archives"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/testenv"
)

// modeOf reads the notation of testenv.WriteFiles.
func modeOf(content string) (fs.FileMode, string) {
	if target, ok := strings.CutPrefix(content, "-> "); ok {
		return fs.ModeSymlink | 0o777, target
	} else if strings.HasPrefix(content, "#!") {
		return fs.ModeSetuid | 0o700, content
	}
	return 0o600, content
}

func zipOf(files map[string]string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name}
		mode, content := modeOf(files[name])
		header.SetMode(mode)
		must(must(w.CreateHeader(header)).Write([]byte(content)))
	}
	must(0, w.Close())
	return out.Bytes()
}

func tarOf(files map[string]string, more ...tar.Header) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		mode, content := modeOf(files[name])
		header := &tar.Header{Name: name, Mode: int64(mode.Perm()), Size: int64(len(content))}
		if mode.Type() == fs.ModeSymlink {
			header, content = &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: content}, ""
		}
		must(0, w.WriteHeader(header))
		must(w.Write([]byte(content)))
	}
	for _, header := range more {
		must(0, w.WriteHeader(&header))
	}
	_ = w.Close() // It fails after a header that lies about its size.
	return out.Bytes()
}

func compress(format archives.Compressor, data []byte) []byte {
	var out bytes.Buffer
	w := must(format.OpenWriter(&out))
	must(w.Write(data))
	must(0, w.Close())
	return out.Bytes()
}

func saved(t testing.TB, name string, data []byte) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(name, data, 0o644))
	return name
}

func TestArchivesAreToldByContent(t *testing.T) {
	t.Parallel()
	wrapped := map[string]string{"__MACOSX/p-1/._README.md": "x", ".DS_Store": "x", "._p-1": "x", "p-1/.git/config": "x"}
	for name, content := range sample() {
		wrapped["./p-1/"+name] = content
	}
	for format, pack := range map[string]func(map[string]string) []byte{
		"zip":    zipOf,
		"tar":    func(files map[string]string) []byte { return tarOf(files) },
		"tar.gz": func(files map[string]string) []byte { return compress(archives.Gz{}, tarOf(files)) },
		"padded": func(files map[string]string) []byte {
			return append(compress(archives.Gz{}, tarOf(files)), make([]byte, 512)...)
		},
		"tar.zst": func(files map[string]string) []byte { return compress(archives.Zstd{}, tarOf(files)) },
		"tar.xz":  func(files map[string]string) []byte { return compress(archives.Xz{}, tarOf(files)) },
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			f := newFetcher(t)
			for name, files := range map[string]map[string]string{"acme.brand": sample(), "p-1": wrapped} {
				tree := open(t, f, saved(t, "acme.brand.zip", pack(files)))
				if wantFiles(t, tree, sample()); tree.Name != name || must(fs.Stat(tree.FS, "x/y/run.sh")).Mode() != 0o755 {
					t.Errorf("name %q, or the script's mode, is wrong", tree.Name)
				}
			}
		})
	}
}

// A plain tar is read in place, where a sparse file is not as it is to be read.
func TestATarWithHolesAndLongNames(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs GNU tar")
	}
	dir, long := t.TempDir(), strings.Repeat("long-", 40)
	want := map[string]string{"holes": "start" + strings.Repeat("\x00", 1<<20-5), long: "named", "plain": "last"}
	testenv.WriteFiles(t, dir, map[string]string{"holes": "start", long: "named", "plain": "last"})
	check(t, os.Truncate(filepath.Join(dir, "holes"), 1<<20))
	for _, format := range []string{"gnu", "posix"} {
		archive := must(exec.Command(testenv.Program(t, "tar"), "--create", "--sparse", "--format="+format, "-C", dir, "holes", long, "plain").Output())
		if got := contents(t, open(t, newFetcher(t), saved(t, "a.tar", archive)).FS, "."); !maps.Equal(got, want) {
			t.Errorf("%s: got %d files, with %d bytes in the sparse one", format, len(got), len(got["holes"]))
		}
	}
}

func TestATarThatIsCutNamesTheEntry(t *testing.T) {
	whole := tarOf(map[string]string{"large.md": strings.Repeat("text ", 1000)})
	wantOpenError(t, newFetcher(t), saved(t, "cut.tar", whole[:2048]), `large.md"`, "truncated")
}

func TestSevenZip(t *testing.T) {
	t.Parallel()
	data := must(os.ReadFile("testdata/plugin.7z"))
	f := newFetcher(t)
	wantFiles(t, open(t, f, saved(t, "p", data)), map[string]string{"SKILL.md": skillText, "run.sh": "#!/bin/sh\n", "link": "-> SKILL.md", "empty": ""})
	wantOpenError(t, f, saved(t, "p", bytes.Replace(data, []byte("Hello"), []byte("Jello"), 1)), "checksum")
}

func TestArchiveTrees(t *testing.T) {
	t.Parallel()
	f := newFetcher(t)
	for _, name := range []string{"skills/greet/SKILL.md", ".claude-plugin/plugin.json", "commands/a.md", "skills/skills/SKILL.md"} {
		wantFiles(t, open(t, f, saved(t, "p.zip", zipOf(map[string]string{name: "x"}))), map[string]string{name: "x"})
	}
	wantFile(t, open(t, f, saved(t, "p.zip", zipOf(map[string]string{"skills/skills/a/SKILL.md": "x"}))), "skills/a/SKILL.md", "x")

	explorer := open(t, f, saved(t, "p.zip", zipOf(map[string]string{`p\`: "", `p\a\`: "", "p\\a\\caf\x82": "x", "p/aux": "y"})))
	wantFiles(t, explorer, map[string]string{"a/café": "x", "aux": "y"})
	check(t, fstest.TestFS(explorer.FS, "a/café"))
	spec := explorer.Spec
	if spec.Path = "p/a"; openSpec(t, f, spec).Spec.Path != "a" {
		t.Error("a path that starts with the wrapping folder is not understood")
	}

	linked := tarOf(map[string]string{"a": "#!a", "out": "-> ../secret"}, tar.Header{Name: "b", Typeflag: tar.TypeLink, Linkname: "./a"})
	tree := open(t, f, saved(t, "p.tar", linked))
	wantFiles(t, tree, map[string]string{"a": "#!a", "b": "#!a", "out": "-> ../secret"})
	if _, err := tree.FS.Open("out"); !errors.Is(err, rootfs.ErrEscapes) {
		t.Errorf("opening a link that escapes gave %v", err)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	t.Parallel()
	good, one := tarOf(sample()), map[string]string{"a": "a"}
	gzipped := compress(archives.Gz{}, good)
	badSum := bytes.Clone(gzipped)
	badSum[len(badSum)-6] ^= 1
	var bomb bytes.Buffer
	w := zip.NewWriter(&bomb)
	must(w.CreateRaw(&zip.FileHeader{Name: "a", Method: zip.Deflate, UncompressedSize64: 1 << 63}))
	check(t, w.Close())

	f := newFetcher(t)
	for name, test := range map[string]struct {
		data    []byte
		message string
	}{
		"html":             {[]byte("\n<!DOCTYPE html>\n<title>Sign in</title>"), "HTML page"},
		"empty":            {nil, "empty"},
		"text":             {[]byte("Not Found"), "not an archive"},
		"json":             {[]byte(`{"message": "Not Found"}`), "not an archive"},
		"lone gzip":        {compress(archives.Gz{}, []byte("a")), "not an archive"},
		"lfs pointer":      {[]byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\n"), "LFS"},
		"cut zip":          {zipOf(sample())[:5000], "truncated"},
		"cut tar":          {good[:5000], "truncated"},
		"tar cut neatly":   {tarOf(one)[:1024], "truncated"},
		"cut gzip":         {gzipped[:len(gzipped)/2], "truncated"},
		"gzip checksum":    {badSum, "checksum"},
		"dot-dot":          {zipOf(map[string]string{"a/../../b": ""}), "outside"},
		"backslashes":      {zipOf(map[string]string{`..\b`: ""}), "outside"},
		"absolute":         {tarOf(map[string]string{"/etc/b": ""}), "absolute"},
		"drive":            {zipOf(map[string]string{"C:/b": ""}), "absolute"},
		"beneath a link":   {tarOf(map[string]string{"a": "-> /tmp", "a/b/c": ""}), "beneath"},
		"link over folder": {tarOf(map[string]string{"a/b": ""}, tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "/tmp"}), "another kind"},
		"device":           {tarOf(one, tar.Header{Name: "null", Typeflag: tar.TypeChar}), "device"},
		"hard link":        {tarOf(one, tar.Header{Name: "b", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}), "hard link"},
		"deep":             {zipOf(map[string]string{strings.Repeat("a/", 64) + "a": ""}), "64 levels"},
		"declared in tar":  {tarOf(one, tar.Header{Name: "b", Size: 3 << 30}), "2 GiB"},
		"declared in zip":  {bomb.Bytes(), "2 GiB"},
		"zstd window":      {[]byte("\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"), "128 MiB"},
		"xz window":        {must(os.ReadFile("testdata/window.tar.xz")), "128 MiB"},
		"7z window":        {must(os.ReadFile("testdata/window.7z")), "128 MiB"},
		"7z password":      {must(os.ReadFile("testdata/password.7z")), "encrypted"},
		"huge skill":       {[]byte(skillText + strings.Repeat("a", 1<<20)), "1 MiB"},
	} {
		t.Run(name, func(t *testing.T) { wantOpenError(t, f, saved(t, "p.zip", test.data), "p.zip", test.message) })
	}

	flipped := bytes.Replace(zipOf(map[string]string{"SKILL.md": skillText}), []byte("Hello"), []byte("Jello"), 1)
	_, err := rootfs.ReadFile(open(t, f, saved(t, "p.zip", flipped)).FS, ".", "SKILL.md", limits.SkillFile)
	wantError(t, err, "checksum")
}

func TestLoneFilesAreToldByContent(t *testing.T) {
	t.Parallel()
	const catalogue = `{"name": "m", "plugins": []}`
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	f := newFetcher(t)
	for content, name := range map[string]string{
		skillText: skillFile, "\ufeff" + strings.ReplaceAll(skillText, "\n", "\r\n"): skillFile, must(utf16.String(skillText)): skillFile,
		catalogue: catalogueFile, must(utf16.String(catalogue)): catalogueFile,
	} {
		tree := open(t, f, saved(t, "download (1)", []byte(content)))
		if wantFiles(t, tree, map[string]string{name: content}); tree.Spec.Path != name || tree.Spec.Pin != must(f.Resolve(t.Context(), parse(t, tree.Spec.String()))) {
			t.Errorf("got %#v", tree.Spec)
		}
	}
}

func FuzzArchive(f *testing.F) {
	files := map[string]string{"p/a": "a", "p/b/c": "#!c", "p/l": "-> a"}
	f.Add(zipOf(files))
	f.Add(tarOf(files))
	f.Add(compress(archives.Gz{}, tarOf(files)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if tree, err := newFetcher(t).Open(t.Context(), Spec{Kind: File, Location: saved(t, "p", data)}); err == nil {
			check(t, fs.WalkDir(tree.FS, ".", func(name string, _ fs.DirEntry, err error) error {
				if !filepath.IsLocal(name) {
					t.Errorf("%q leads outside", name)
				}
				return err
			}))
		}
	})
}
