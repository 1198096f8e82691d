package host

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/text"
)

const (
	memoryVersion = 1
	// memorySpan bounds how long a server's new tools can go unseen, since nothing
	// on this machine changes when a remote or downloaded server does.
	memorySpan = 24 * time.Hour
)

// memory is what earlier runs of a server have shown. It is only a cache.
type memory struct {
	jsondoc.Format
	// Stamp names the configuration and the copy of the plugin that it is true of.
	Stamp string `json:"stamp"`
	// Handshake means that the server ignores server/discover, or exits on it.
	Handshake bool `json:"handshake,omitempty"`
	// Tools is nil until they have been listed.
	Tools []json.RawMessage `json:"tools"`

	// offered is Tools, parsed and filtered.
	offered []Tool
}

func (c *Client) memoryFile() string {
	return filepath.Join(c.options.CacheDir, text.Hash(c.server.Setting.Root+"\x00"+c.server.Name(), 24)+".json")
}

func (c *Client) recall() memory {
	c.mu.Lock()
	defer c.mu.Unlock()
	return *c.loadMemory()
}

func (c *Client) loadMemory() *memory {
	if c.memory != nil {
		return c.memory
	}
	stamp := c.server.Config.Digest(c.server.Setting.Variables) + c.server.Edition
	if info, err := os.Stat(c.server.Setting.Root); err == nil {
		// An update brings a new folder, perhaps with new code behind the same command.
		stamp += "@" + strconv.FormatInt(info.ModTime().UnixNano(), 10)
	}
	c.memory = &memory{}
	if c.options.CacheDir == "" || jsondoc.ReadStored(c.memoryFile(), memoryVersion, c.memory, "") != nil || c.memory.Stamp != stamp {
		c.memory = &memory{Format: jsondoc.Format{Version: memoryVersion}, Stamp: stamp}
	}
	if info, err := os.Stat(c.memoryFile()); err != nil || time.Since(info.ModTime()) > memorySpan {
		c.memory.Tools = nil
	}
	c.memory.offered = c.offered(c.memory.Tools)
	return c.memory
}

// remember changes the memory, and saves it if it can.
func (c *Client) remember(change func(*memory)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := jsondoc.Line(c.loadMemory())
	change(c.memory)
	after := jsondoc.Line(c.memory)
	// A server may have put a secret into a description.
	if c.options.CacheDir == "" || c.life.Err() != nil || bytes.Equal(before, after) || !bytes.Equal(c.secrets.values.maskJSON(after), after) {
		return
	}
	if unlock, err := disk.TryLock(c.memoryFile() + ".lock"); err == nil {
		defer unlock()
		_ = disk.WriteFile(c.memoryFile(), after, 0o600)
	}
}

func sameJSON(a, b json.RawMessage) bool { return bytes.Equal(jsondoc.Line(a), jsondoc.Line(b)) }
