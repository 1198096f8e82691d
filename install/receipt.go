package install

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/schemas"
)

// ReceiptFile is where a package keeps its receipt.
const ReceiptFile = manifest.Namespace + "/receipt.json"

const receiptVersion = 1

// An Origin is all that it takes to get a plugin again.
type Origin struct {
	// Source is what the user named, pinned to what it was then. It is zero for a
	// package that the program itself supplied, such as the built-ins.
	Source source.Spec `json:"source,omitzero"`
	// Entry is the plugin's name among those that the source offers.
	Entry string `json:"entry,omitempty"`
	// Remote is where the files came from, when Source is a catalogue that only
	// points to them.
	Remote source.Spec `json:"remote,omitzero"`
	// Listed is the catalogue's entry for a remote plugin, kept when the catalogue
	// is a download, whose old versions cannot be had again.
	Listed string `json:"listed,omitempty"`
}

// Embedded reports whether the program supplied the package, not a source.
func (o Origin) Embedded() bool { return o.Source.Kind == "" }

// Identity is the same for every version of one plugin from one source. It is
// what approvals and secrets are tied to.
func (o Origin) Identity() string {
	if o.Embedded() {
		return "embedded"
	}
	return o.Source.Repository() + "#" + o.Entry
}

// String returns the source as a person would type it.
func (o Origin) String() string {
	if o.Embedded() {
		return "built-in"
	}
	return o.Source.String()
}

// equal compares what is stored, not the credentials that a typed source carries.
func (o Origin) equal(other Origin) bool {
	same := func(a, b source.Spec) bool {
		return a.Kind == b.Kind && a.Location == b.Location && a.Ref == b.Ref && a.Path == b.Path && a.Pin == b.Pin
	}
	return o.Entry == other.Entry && same(o.Source, other.Source) && same(o.Remote, other.Remote)
}

// A Receipt records how a package came to be installed.
type Receipt struct {
	// Name is the folder that it was installed to. A copy under another name is hand-made.
	Name string `json:"name"`
	Origin
	// Root is the plugin's folder within the source.
	Root   string         `json:"root,omitempty"`
	Layout convert.Layout `json:"layout"`
	// Digest covers the source files that the package was made from, so it does
	// not change when the converter does.
	Digest string `json:"digest"`
	// Locked says that a lockfile lists the plugin, and so may prune it.
	Locked bool `json:"locked,omitempty"`
	// Holds lists the components that only some clients can use.
	Holds convert.Holds `json:"holds,omitempty"`
	// Notes says what conversion repaired or dropped.
	Notes []schemas.Diagnostic `json:"notes,omitempty"`
}

// samePlugin reports whether installing other over r is an update.
func (r *Receipt) samePlugin(other *Receipt) bool {
	if r.Entry != other.Entry {
		return false
	}
	if r.Source.Kind == source.Folder && other.Source.Kind == source.Folder &&
		filepath.Join(r.Source.Location, r.Root) == filepath.Join(other.Source.Location, other.Root) {
		return true
	}
	// A catalogue may move a plugin, and a plugin may be reached with or without it.
	return r.Identity() == other.Identity() && (r.Root == other.Root || r.Source.Path == other.Source.Path)
}

type receiptHead struct {
	jsondoc.Format
	Receipt
}

// receiptFile is the whole of receipt.json.
type receiptFile struct {
	receiptHead
	// Files is every file as it was installed, against which edits are found.
	Files fileSet `json:"files"`
}

// ReadReceipt returns the receipt of the package in dir, and nil with no error
// for a package that was made by hand.
func ReadReceipt(dir string) (*Receipt, error) {
	head, err := readReceipt[receiptHead](dir)
	if head == nil {
		return nil, err
	}
	return &head.Receipt, nil
}

func (h receiptHead) name() string { return h.Name }

func readReceipt[T interface {
	jsondoc.Stored
	name() string
}](dir string) (*T, error) {
	// What lies behind a link is someone's working copy, whatever it holds.
	if isLink(dir) || isLink(filepath.Join(dir, manifest.Namespace)) {
		return nil, nil
	}
	var receipt T
	hint := "run `agentpkg remove " + filepath.Base(dir) + "`, which keeps a backup, and install it again"
	switch err := jsondoc.ReadStored(filepath.Join(dir, ReceiptFile), receiptVersion, &receipt, hint); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, err
	case receipt.name() != filepath.Base(dir):
		return nil, nil
	}
	return &receipt, nil
}

func (r *Receipt) write(name string, files fileSet) error {
	data, err := jsondoc.Marshal(receiptFile{receiptHead{jsondoc.Format{Version: receiptVersion}, *r}, files})
	if err != nil {
		return err
	}
	file, err := disk.Create(name, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
