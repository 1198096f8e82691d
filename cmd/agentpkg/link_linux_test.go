package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

// forbidSymlinks makes symlinkat fail as it does on FAT, for this goroutine and the
// programs that it starts. The thread stays locked, and so ends with the test.
func forbidSymlinks(t *testing.T) {
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SYMLINKAT, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		testenv.Missing(t, "seccomp")
	}
}

func TestLinkCopiesWhereSymlinksFail(t *testing.T) {
	t.Parallel()
	p := newPerson(t, "AGENTPKG_KEYRING=off")
	const frontmatter = "---\nname: plain\ndescription: Plain.\n---\n"
	testenv.WriteFiles(t, p.project, map[string]string{
		"demo/.claude-plugin/plugin.json": `{"name": "demo"}`,
		"demo/commands/ship.md":           "Ship it.",
		"demo/skills/plain/SKILL.md":      frontmatter,
	})
	forbidSymlinks(t)
	p.run("install", "./demo")
	p.run(append([]string{"link"}, clientNames()...)...)
	testenv.WriteFiles(t, p.project, map[string]string{"demo/skills/plain/SKILL.md": frontmatter + "Updated."})
	p.run("update")
	for _, dir := range []string{".claude/skills/demo", ".codex", ".gemini/extensions/demo", ".agentpkg/links/user/copilot/demo"} {
		if got, err := os.ReadFile(filepath.Join(p.home, dir, "skills", "plain", "SKILL.md")); !strings.HasSuffix(string(got), "Updated.") {
			t.Errorf("%s has %q, %v", dir, got, err)
		}
	}
	p.run("unlink")
	if left := filesUnder(p.home, ".agentpkg"); len(left) > 1 {
		t.Errorf("unlink left %q", left)
	}
}
