//go:build !linux

package disk

func syncAtOnce(string, int) (tried bool, err error) { return false, nil }
