package manifest

import (
	"path"

	"github.com/agentpkg/agentpkg/schemas"
)

// A Summary is a package by name alone: small enough to keep for thousands.
// Its slices are never nil.
type Summary struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	Status      Status `json:"status"`
	// Skills names every valid skill, and Commands those that came from commands.
	Skills      []string             `json:"skills"`
	Commands    []string             `json:"commands"`
	Servers     []string             `json:"servers"`
	Diagnostics []schemas.Diagnostic `json:"diagnostics"`
}

// Summary names what the package holds.
func (p *Package) Summary() Summary {
	s := Summary{
		Name: p.Manifest.Name, Version: p.Manifest.Version, Description: p.Manifest.Description, Status: p.Status,
		Skills: []string{}, Commands: []string{}, Servers: []string{},
		Diagnostics: append([]schemas.Diagnostic{}, p.Diagnostics...),
	}
	for _, skill := range p.Skills {
		s.Skills = append(s.Skills, path.Base(skill.Dir))
		if skill.FromCommand {
			s.Commands = append(s.Commands, path.Base(skill.Dir))
		}
	}
	for _, server := range p.MCP.Servers {
		s.Servers = append(s.Servers, server.Key)
	}
	return s
}
