package app

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/cachefile"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/stamp"
)

// A knownReceipt is what a package's receipt said while the two had these stamps.
type knownReceipt struct {
	Name         string
	Folder, File stamp.Stamp
	Receipt      *install.Receipt
	err          error
}

// readReceipts is install.ReadReceipt for packages of one plugins folder. A receipt
// is mostly the hashes of files, which a listing need not read through each time.
func (a *App) readReceipts(dir string, names []string) []*knownReceipt {
	cache := cachefile.For(a.Paths.Cache("registry"), dir, "receipts")
	stored := cachefile.Load[*knownReceipt](cache)
	known := make(map[string]*knownReceipt, len(stored))
	for _, r := range stored {
		known[r.Name] = r
	}
	started, folder := time.Now(), stamp.Open(dir)
	defer folder.Close()
	receipts := make([]*knownReceipt, len(names))
	parallel.Each(len(names), func(i int) {
		name := names[i]
		own, file := folder.Of(name, false), folder.Of(name+"/"+install.ReceiptFile, true)
		r := known[name]
		if r == nil || r.Folder != own || r.File != file {
			r = &knownReceipt{Name: name, Folder: own, File: file}
			r.Receipt, r.err = install.ReadReceipt(filepath.Join(dir, name))
		}
		receipts[i] = r
	})
	reusable := slices.DeleteFunc(slices.Clone(receipts), func(r *knownReceipt) bool {
		return r.err != nil || !r.Folder.Settled(started) || !r.File.Settled(started)
	})
	if !slices.Equal(reusable, stored) {
		cachefile.Store(cache, reusable)
	}
	return receipts
}
