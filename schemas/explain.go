package schemas

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/agentpkg/agentpkg/internal/text"
)

const nameRule = "use 1 to 64 lower-case letters, digits, `-` and `.`, with a letter or digit at each end and no `--` or `..`"

// explain turns the leaves of the validator's tree into plain words.
func (d *Document) explain(s Schema, failure *jsonschema.ValidationError) {
	for _, cause := range failure.Causes {
		d.explain(s, cause)
	}
	if len(failure.Causes) > 0 {
		return
	}
	place := failure.InstanceLocation
	switch rule := failure.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		for _, name := range rule.Properties {
			member := append(slices.Clone(place), name)
			d.violate(CodeUnknownField, member, subject(member)+" is not a field that Agent Plugins "+Version+" allows here", unknownFieldHint(s, member))
		}
	case *kind.Required:
		for _, name := range rule.Missing {
			member := append(slices.Clone(place), name)
			d.violate(CodeMissingField, member, subject(member)+" is required", missingFieldHint(s, name))
		}
	case *kind.Type:
		want := withArticle(rule.Want[0])
		d.violate(CodeWrongType, place, fmt.Sprintf("%s must be %s, not %s", subject(place), want, withArticle(rule.Got)), "make it "+want)
	default:
		broken, hint := valueRule(s, place, rule)
		d.violate(CodeInvalidValue, place, subject(place)+" "+broken, hint)
	}
}

func valueRule(s Schema, place []string, broken jsonschema.ErrorKind) (rule, hint string) {
	switch broken := broken.(type) {
	case *kind.Const:
		return "is not the identifier of the Agent Plugins " + Version + " schema", "set it to `" + s.id + "`"
	case *kind.Enum:
		return fmt.Sprintf("is `%v`, which is not a transport", broken.Got), transportHint
	case *kind.MinLength:
		return "must not be empty", "give it a value"
	case *kind.MaxLength:
		return fmt.Sprintf("has %d characters, over the limit of %d", broken.Got, broken.Want), nameRule
	case *kind.FalseSchema:
		return "is reserved", "remove it; the client sets this variable itself"
	case *kind.Pattern:
		if place[len(place)-1] == "cwd" {
			return "is `" + broken.Got + "`, which is not inside the plugin or its data folder", "start it with `./`, `${PLUGIN_ROOT}` or `${PLUGIN_DATA}`"
		}
		return "is `" + broken.Got + "`, which is not a valid plugin name", nameRule
	}
	return "is not valid", ""
}

const transportHint = "set `type` to `stdio`, `streamable-http` or `sse`"

func missingFieldHint(s Schema, name string) string {
	switch name {
	case "$schema":
		return "add `\"$schema\": \"" + s.id + "\"`"
	case "type":
		return transportHint
	}
	return "add `" + name + "`"
}

func unknownFieldHint(s Schema, place []string) string {
	switch {
	case s.id == PluginID && len(place) == 1:
		known := slices.Sorted(maps.Keys(s.compiled().Properties))
		return text.DidYouMean(place[0], known, "remove it, or move it under a namespace in `extensions`")
	case s.id == PluginID:
		return "keep only `name`, `email` and `url`"
	case len(place) == 1:
		return "keep only `$schema` and `mcpServers`"
	}
	return "a stdio server takes `command`, `args`, `env` and `cwd`; a remote one takes `url` and `headers`"
}

func subject(place []string) string {
	if len(place) == 0 {
		return "the document"
	}
	return "`" + strings.Join(place, ".") + "`"
}

func withArticle(jsonType string) string {
	switch jsonType {
	case "null":
		return jsonType
	case "array", "object":
		return "an " + jsonType
	}
	return "a " + jsonType
}
