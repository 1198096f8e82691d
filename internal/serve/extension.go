package serve

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
)

// skillsExtension is SEP-2640, through which a host takes our skills as its own.
const skillsExtension = "io.modelcontextprotocol/skills"

const (
	// No host has to accept a larger skill. Ours are then reached through the tools.
	maxSkillFiles = 512
	maxSkillBytes = 16 << 20
	// entriesPerPage is small because an entry takes the digest of every file.
	entriesPerPage = 200
)

type extensionParams struct {
	mcp.ParamsBase
	URI    string `json:"uri"`
	Cursor string `json:"cursor"`
}

// An extensionResult has the members of one of the extension's three results.
type extensionResult struct {
	mcp.ResultBase
	mcp.Cacheable
	ResultType string          `json:"resultType"`
	Skills     []*entry        `json:"skills,omitzero"`
	Skill      *entry          `json:"skill,omitempty"`
	Resources  []*mcp.Resource `json:"resources,omitzero"`
	NextCursor string          `json:"nextCursor,omitempty"`
}

// An entry is all that a host needs to verify one skill.
type entry struct {
	URI         string          `json:"uri"`
	Frontmatter json.RawMessage `json:"frontmatter"`
	Resources   []fileDigest    `json:"resources"`
}

type fileDigest struct {
	URI    string `json:"uri"`
	Digest string `json:"digest"`
	Size   int    `json:"size"`
}

func (s *Server) addSkillsExtension() error {
	add := func(method string, answer func(*view, *extensionParams) (extensionResult, error)) error {
		return mcp.AddReceivingCustomMethod(s.sdk, method, func(_ context.Context, _ *mcp.ServerSession, params *extensionParams) (*extensionResult, error) {
			result, err := answer(s.current(), orEmpty(params))
			result.ResultType, result.Cacheable = "complete", uncached
			return &result, err
		})
	}
	return errors.Join(add("skills/list", (*view).listSkills), add("skills/get", (*view).getSkill), add("resources/directory/read", (*view).readDirectory))
}

// listSkills includes those that only the user may start, as their frontmatter says so.
func (v *view) listSkills(params *extensionParams) (extensionResult, error) {
	skills, next, err := v.page(params.Cursor, entriesPerPage, (*registry.Skill).Offered)
	entries := make([]*entry, len(skills))
	parallel.Each(len(skills), func(i int) {
		entries[i], _ = v.entry(skills[i]) // skills/get says why one is left out.
	})
	return extensionResult{Skills: slices.DeleteFunc(entries, func(e *entry) bool { return e == nil }), NextCursor: next}, err
}

func (v *view) getSkill(params *extensionParams) (extensionResult, error) {
	s, file := v.locate(params.URI)
	if file != skill.File {
		return extensionResult{}, notServed("skill", params.URI)
	}
	found, err := v.entry(s)
	if err != nil {
		return extensionResult{}, invalidParams(err)
	}
	return extensionResult{Skill: found}, nil
}

// entry describes a skill wholly from before or wholly from after an update.
func (v *view) entry(s *registry.Skill) (found *entry, err error) {
	const attempts = 20
	for range attempts {
		before, absent := os.Stat(s.Dir)
		found, err = v.readEntry(s)
		if after, _ := os.Stat(s.Dir); absent != nil || os.SameFile(before, after) {
			break
		}
	}
	return found, err
}

func (v *view) readEntry(s *registry.Skill) (*entry, error) {
	toolsOnly := func(reason string) error {
		return fmt.Errorf("`%s` %s, so only the tools and prompts offer it", s.ID, reason)
	}
	loaded, source, doc, err := v.loadStrict(s)
	switch {
	case err != nil:
		return nil, err
	case doc == nil:
		return nil, toolsOnly("is not a valid Agent Skill")
	case len(loaded.Files) >= maxSkillFiles:
		return nil, toolsOnly(fmt.Sprintf("has more than %d files", maxSkillFiles))
	}
	found, total := &entry{URI: uriOf(s, skill.File)}, 0
	if found.Frontmatter, err = doc.JSON(); err != nil {
		return nil, toolsOnly("has frontmatter that JSON cannot express")
	}
	for _, name := range append([]string{skill.File}, loaded.Files...) {
		data := source
		if name != skill.File {
			if data, err = s.ReadFile(name); err != nil {
				return nil, err
			}
		}
		if total += len(data); total > maxSkillBytes {
			return nil, toolsOnly(fmt.Sprintf("is larger than %d MiB", maxSkillBytes>>20))
		}
		found.Resources = append(found.Resources, fileDigest{uriOf(s, name), fmt.Sprintf("sha256:%x", sha256.Sum256(data)), len(data)})
	}
	return found, nil
}

// readDirectory answers in one page, which holds as many files as the registry lists.
func (v *view) readDirectory(params *extensionParams) (result extensionResult, err error) {
	if params.Cursor != "" {
		return result, invalidParams(errCursor)
	}
	s, dir := v.locate(params.URI)
	if s == nil {
		return result, notServed("folder", params.URI)
	}
	for _, name := range v.filesUnder(s, dir) {
		child, _, deeper := strings.Cut(strings.TrimPrefix(name, dir+"/"), "/")
		resource := &mcp.Resource{URI: uriOf(s, path.Join(dir, child)), Name: child, MIMEType: mediaType(child, nil)}
		if deeper {
			resource.MIMEType = "inode/directory"
		}
		// A folder's files are listed together.
		if n := len(result.Resources); n == 0 || result.Resources[n-1].Name != child {
			result.Resources = append(result.Resources, resource)
		}
	}
	if result.Resources == nil {
		return result, notServed("folder", params.URI)
	}
	return result, nil
}
