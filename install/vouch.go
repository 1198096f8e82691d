package install

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"

	"github.com/agentpkg/agentpkg/internal/disk"
)

// A repository can commit a package with a receipt that claims the lockfile's pin
// for other files. So a project's receipt is believed only if this user's own
// folder holds an empty file named for its hash; otherwise the source is asked.

func (s *Store) voucher(name string) (string, error) {
	receipt, err := os.ReadFile(filepath.Join(s.Path(name), ReceiptFile))
	sum := sha256.Sum256(receipt)
	return filepath.Join(s.VouchDir, hex.EncodeToString(sum[:])), err
}

// wrote reports whether a plugin's receipt is one that was written here.
func (s *Store) wrote(name string) bool {
	if s.VouchDir == "" {
		return true
	}
	voucher, err := s.voucher(name)
	return err == nil && disk.Exists(voucher)
}

// vouch records a receipt that was just written or checked. Failing to costs
// only another check.
func (s *Store) vouch(name string) {
	if s.VouchDir == "" {
		return
	}
	if voucher, err := s.voucher(name); err == nil && os.MkdirAll(s.VouchDir, 0o700) == nil {
		_ = os.WriteFile(voucher, nil, 0o600)
	}
}
