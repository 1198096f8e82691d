package serve

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/registry"
)

// A view is one snapshot of the registry, and what requests have derived from it.
type view struct {
	*registry.Snapshot
	// taken is when the reading began, and cost how long it took.
	taken time.Time
	cost  time.Duration

	fingerprint func() string
	// enabled holds the skills that a user can start, by id.
	enabled func() []*registry.Skill
	// definitions holds those of our own tools.
	definitions func() []json.RawMessage
}

// current returns the view that answers a request.
func (s *Server) current() *view {
	s.watcher.catchUp()
	return s.view.Load()
}

// reload reads what has changed, and tells the clients if it concerns them. After
// a failure the last view stands.
func (s *Server) reload() error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	last, started := s.view.Load(), time.Now()
	contents, err := s.options.Load(orEmpty(last).Snapshot)
	if err != nil {
		return err
	}
	v := &view{Snapshot: contents.Skills, taken: started, cost: time.Since(started)}
	v.fingerprint = sync.OnceValue(v.Fingerprint)
	v.definitions = sync.OnceValue(func() []json.RawMessage { return s.defineTools(v) })
	v.enabled = sync.OnceValue(func() []*registry.Skill {
		skills := slices.DeleteFunc(slices.Clone(v.Skills()), func(s *registry.Skill) bool { return !s.Enabled() })
		slices.SortFunc(skills, func(a, b *registry.Skill) int { return strings.Compare(a.ID, b.ID) })
		return skills
	})
	s.view.Store(v)
	s.gateway.set(contents.Servers)
	if last != nil && last.fingerprint() != v.fingerprint() {
		s.announceTools()
		s.announceSkills()
	}
	return nil
}

// announceTools sends a list-changed notice. The SDK sends one, to each client in
// the way of its revision, only when an entry is put in its own table.
func (s *Server) announceTools() {
	s.sdk.AddTool(&mcp.Tool{Name: "unlisted", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
}

// announceSkills is announceTools for prompts and resources.
func (s *Server) announceSkills() {
	s.sdk.AddPrompt(&mcp.Prompt{Name: "unlisted"}, nil)
	s.sdk.AddResource(&mcp.Resource{Name: "unlisted", URI: scheme + "unlisted"}, nil)
}

// refresh is reload for when there is nobody to return the error to.
func (s *Server) refresh() {
	if err := s.reload(); err != nil {
		s.warn(err)
	}
}

const cursorPrefix = "after "

var errCursor = errors.New("the cursor did not come from this server")

// page returns the next enabled skills that are to be listed. A cursor names the
// last id, so it holds across updates and replicas.
func (v *view) page(cursor string, size int, listed func(*registry.Skill) bool) (skills []*registry.Skill, next string, err error) {
	rest := v.enabled()
	if cursor != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(cursor)
		last, ours := strings.CutPrefix(string(decoded), cursorPrefix)
		if err != nil || !ours {
			return nil, "", invalidParams(errCursor)
		}
		start, _ := v.position(last + "\x00")
		rest = rest[start:]
	}
	for _, skill := range rest {
		switch {
		case !listed(skill):
		case len(skills) == size:
			return skills, base64.RawURLEncoding.EncodeToString([]byte(cursorPrefix + skills[size-1].ID)), nil
		default:
			skills = append(skills, skill)
		}
	}
	return skills, "", nil
}

// position returns where an id is, or would be, among the enabled skills.
func (v *view) position(id string) (int, bool) {
	return slices.BinarySearchFunc(v.enabled(), id, func(s *registry.Skill, id string) int { return strings.Compare(s.ID, id) })
}
