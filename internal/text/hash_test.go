package text

import "testing"

func TestHashIsTheStartOfSHA256(t *testing.T) {
	if got, want := Hash("abc", 12), "ba7816bf8f01"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
