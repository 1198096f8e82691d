//go:build unix

package source

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
)

// sshHosts returns an ssh configuration whose hosts are a real sshd on a pipe:
// "modern" lets git use protocol v2, "old" does not, and "locked" refuses our key.
func sshHosts(t *testing.T) string {
	sshd := "/usr/sbin/sshd"
	if !disk.Exists(sshd) {
		sshd = testenv.Program(t, "sshd")
	}
	if os.Getuid() == 0 && disk.Exists("/run") { // Run by root, sshd needs this empty folder, which its service would make.
		check(t, os.MkdirAll("/run/sshd", 0o755))
	}
	testenv.Program(t, "ssh")
	dir := t.TempDir()
	for _, key := range []string{"host", "user"} {
		check(t, exec.Command(testenv.Program(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)).Run())
	}
	var client strings.Builder
	for host, settings := range map[string]string{"modern": "AcceptEnv GIT_PROTOCOL", "old": "", "locked": "PubkeyAuthentication no"} {
		// HOME is moved so that the account's own start-up files stay out of it.
		testenv.WriteFiles(t, dir, map[string]string{host: fmt.Sprintf(
			"HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/user.pub\nStrictModes no\nPermitUserRC no\nPidFile none\nSetEnv HOME=%[1]s\nLogLevel QUIET\n%[2]s\n", dir, settings)})
		fmt.Fprintf(&client, "Host %s\n\tProxyCommand %s -i -f %s/%[1]s\n", host, sshd, dir)
	}
	fmt.Fprintf(&client, "Host *\n\tUser %s\n\tIdentityFile %s/user\n\tUserKnownHostsFile %[2]s/known\n\tStrictHostKeyChecking accept-new\n\tKexAlgorithms curve25519-sha256\n",
		must(user.Current()).Username, dir)
	return saved(t, "config", []byte(client.String()))
}

func TestSSH(t *testing.T) {
	t.Parallel()
	command := "GIT_SSH_COMMAND=ssh -F '" + sshHosts(t) + "'"
	repo := testgit.New(t, filepath.Join(t.TempDir(), "it's; a $repo"), sample())
	repo.Git("config", "uploadpack.allowFilter", "true")
	first := repo.Head()
	repo.Commit(map[string]string{"README.md": "moved on"})
	for _, host := range []string{"modern", "old"} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			f := newFetcher(t, command)
			wantFile(t, open(t, f, host+":"+repo.Dir), "README.md", "moved on")
			wantFiles(t, open(t, f, host+":"+repo.Dir+"@"+first), sample())
			wantOpenError(t, f, "ssh://"+host+"/absent", "does not appear to be a git repository")
		})
	}
	wantOpenError(t, newFetcher(t, command), "locked:"+repo.Dir, "Permission denied")
	wantOpenError(t, newFetcher(t, "PATH="), "modern:r", "`ssh`", "not found")
	silent := saved(t, "silent", []byte("#!/bin/sh\nexec sleep 60\n"))
	wantOpenError(t, newFetcher(t, "GIT_SSH_COMMAND=sh "+silent, "AGENTPKG_TIMEOUT=0.1"), "modern:r", "stalled")
}
