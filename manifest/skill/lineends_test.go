package skill_test

import (
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/manifest/skill"
)

func TestBareCarriageReturns(t *testing.T) {
	data := []byte("---\rname: old-mac\rdescription: d\r---\rBody\r")
	if _, err := skill.Parse(data); err == nil || !strings.Contains(err.Error(), "carriage returns") {
		t.Errorf("Parse gave %v", err)
	}
	if doc, _, err := skill.ParseLenient(data); err != nil || doc.Name() != "old-mac" || doc.Body() != "Body\n" {
		t.Errorf("ParseLenient gave %v, %v", doc, err)
	}
}
