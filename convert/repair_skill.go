package convert

import (
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

// RepairSkill returns a SKILL.md with the smallest changes that make it valid in
// a package's folder of that name, and a note on each change.
func RepairSkill(name string, data []byte) ([]byte, []schemas.Diagnostic, error) {
	r := repair{name: name}
	repaired, err := r.skill(data, false)
	return repaired, r.diagnostics(CodeSkillRepaired, skill.File), err
}
