package gitwire

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/install/source/internal/gitconf"
)

func TestSSHCommand(t *testing.T) {
	const remote = `git-upload-pack '~me/it'\''s'`
	address, err := ParseURL("ssh://git@[::1]:2222/~me/it's")
	if err != nil {
		t.Fatal(err)
	}
	for variable, start := range map[string][]string{
		"":                              {"ssh", "-o", "SendEnv=GIT_PROTOCOL", "-o", "BatchMode=yes", "-p"},
		`GIT_SSH=C:\My Tools\PLINK.EXE`: {`C:\My Tools\PLINK.EXE`, "-batch", "-P"},
		"GIT_SSH_COMMAND=wrap -v":       {"wrap", "-v", "-p"},
		"GIT_SSH_COMMAND=wrap $KEY":     {"sh", "-c", `wrap $KEY "$@"`, "wrap $KEY", "-p"},
	} {
		got := sshCommand(&gitconf.Config{Env: gitconf.Env{variable}}, address, false)
		if want := slices.Concat(start, []string{"2222", "git@::1", remote}); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", variable, got, want)
		}
	}
}

func FuzzAnswers(f *testing.F) {
	id := strings.Repeat("a", 40)
	for _, lines := range [][]string{
		{"version 2", "fetch=shallow filter"},
		{id + " HEAD\x00symref=HEAD:refs/heads/main", id + " refs/tags/v1", id + " refs/tags/v1^{}"},
		{id + " HEAD symref-target:refs/heads/main peeled:" + id},
		{"packfile", "\x01PACK", "\x02progress", "\x03fatal"},
	} {
		var answer request
		for _, line := range lines {
			answer.line(line)
		}
		f.Add(append(answer.Bytes(), flushPacket...))
	}
	f.Fuzz(func(t *testing.T, answer []byte) {
		refs := Refs{Commits: map[string]string{}}
		if o, err := readOffer(newPackets(bytes.NewReader(answer))); err == nil {
			refs = o.refs
		}
		_ = newPackets(bytes.NewReader(answer)).lines(refs.add)
		for name, id := range refs.Commits {
			if !isID(id) {
				t.Errorf("%q is at %q", name, id)
			}
		}
		_ = readPack(newPackets(bytes.NewReader(answer)), func(pack io.Reader) error {
			data, err := io.ReadAll(pack)
			if len(data) > len(answer) {
				t.Errorf("%d bytes came out of %d", len(data), len(answer))
			}
			return err
		})
	})
}
