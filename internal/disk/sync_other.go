//go:build !linux

package disk

import "os"

func syncAtOnce(string, int) (tried bool, err error) { return false, nil }

func release(*os.File) {}
