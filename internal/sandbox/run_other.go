//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"context"
	"fmt"
	"io"
	"runtime"
)

// Enter does nothing on this platform.
func Enter() {}

func run(context.Context, Command, policy, io.Writer, io.Writer) (int, error) {
	return 0, fmt.Errorf("the sandbox needs Linux on amd64 or arm64, and this is %s on %s", runtime.GOOS, runtime.GOARCH)
}
