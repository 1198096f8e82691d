package testmcp

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Main serves over stdio. Each of these arguments changes its manners, and any
// other is ignored:
//
//	revision=R   speaks only that revision
//	noisy        prints banners and logs on stdout
//	deaf         ignores server/discover
//	touchy       exits on server/discover
//	slow         takes over a second to start
//	mute         never answers
//	broken       exits at once, with $TOKEN on stderr
//	flood        prints one endless line
//	stubborn     outlives its input, and ignores SIGTERM
//	spawn=FILE   starts a stubborn child that holds FILE open, and writes its pid there
//	starts=FILE  adds a line to FILE
//	browse URL   is a browser instead, for $BROWSER
func Main() {
	if err := serveStdio(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(3)
	}
}

func serveStdio() (err error) {
	var (
		revisions []string
		in        io.Reader = os.Stdin
		out       io.Writer = os.Stdout
		linger    time.Duration
	)
	for _, arg := range os.Args[1:] {
		switch name, value, _ := strings.Cut(arg, "="); name {
		case "revision":
			revisions = append(revisions, value)
		case "browse":
			return Visit(os.Args[len(os.Args)-1])
		case "noisy":
			out = noisyWriter{}
		case "deaf", "touchy":
			in = withoutDiscovery(name == "touchy")
		case "slow":
			time.Sleep(1200 * time.Millisecond)
		case "mute":
			fmt.Fprintln(os.Stderr, "waiting for the database")
			out = io.Discard
		case "broken":
			err = fmt.Errorf("starting up\nfatal: cannot use the token `%s`", os.Getenv("TOKEN"))
		case "flood":
			for chunk := strings.Repeat("x", 1<<16); err == nil; {
				_, err = os.Stdout.WriteString(chunk)
			}
		case "stubborn":
			signal.Ignore(syscall.SIGTERM)
			linger = time.Minute
		case "spawn":
			err = spawn(value)
		case "starts":
			earlier, _ := os.ReadFile(value) // Absent the first time.
			err = os.WriteFile(value, append(earlier, "started\n"...), 0o644)
		}
		if err != nil {
			return err
		}
	}
	// The error only says that the client has gone.
	_ = NewServer(revisions...).Run(context.Background(), &mcp.IOTransport{Reader: io.NopCloser(in), Writer: nopCloser{out}})
	time.Sleep(linger)
	return nil
}

func spawn(name string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	child := exec.Command(os.Args[0], "stubborn", "mute")
	child.Stdout = file
	if err := child.Start(); err != nil {
		return err
	}
	_, err = fmt.Fprint(file, child.Process.Pid)
	return err
}

func withoutDiscovery(exit bool) io.Reader {
	filtered, pipe := io.Pipe()
	go func() {
		defer pipe.Close()
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if !strings.Contains(lines.Text(), `"server/discover"`) {
				fmt.Fprintln(pipe, lines.Text())
			} else if exit {
				os.Exit(1)
			}
		}
	}()
	return filtered
}

type noisyWriter struct{}

func (noisyWriter) Write(message []byte) (int, error) {
	fmt.Print("Server ready!\n\n[INFO] {braces}\r\n", `{"level":"info","id":1,"msg":"a log"}`, "\n\xff\xfe no line break: ")
	return os.Stdout.Write(message)
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }
