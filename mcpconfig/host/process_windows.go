package host

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A family is a server and whatever it starts: one job, which the system ends
// when its handle closes, however we end.
type family struct{ release func() }

func startFamily(cmd *exec.Cmd) (*family, error) {
	if err := viaInterpreter(cmd); err != nil {
		return nil, err
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	f := &family{release: sync.OnceFunc(func() { _ = windows.CloseHandle(job) })}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		f.release()
		return nil, err
	}
	// This fails for a process that has already exited.
	_ = cmd.Process.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	return f, nil
}

// terminate ends the family: Windows has no way to ask.
func (f *family) terminate() { f.release() }

// viaInterpreter runs a batch file, such as npx.cmd, with arguments quoted by
// the rules of cmd.exe, which would otherwise act on "&" and "%" in them.
func viaInterpreter(cmd *exec.Cmd) error {
	if extension := strings.ToLower(filepath.Ext(cmd.Path)); extension != ".cmd" && extension != ".bat" {
		return nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return err
	}
	// An empty substring of %cd% keeps a percent sign from opening a variable.
	escape := strings.NewReplacer(`"`, `""`, `%`, `%%cd:~,%`)
	words := []string{`"` + cmd.Path + `"`}
	for _, arg := range cmd.Args[1:] {
		if strings.ContainsAny(arg, "\r\n") {
			return errors.New("a batch file cannot take an argument with a line break")
		}
		trailingBackslashes := arg[len(strings.TrimRight(arg, `\`)):]
		words = append(words, `"`+escape.Replace(arg)+trailingBackslashes+`"`)
	}
	cmd.Path = filepath.Join(system, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`}
	return nil
}

func become(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	f, err := startFamily(cmd)
	if err != nil {
		return startError(cmd, err)
	}
	defer f.release()
	if cmd.Wait() != nil {
		return &exitError{cmd.ProcessState}
	}
	return nil
}
