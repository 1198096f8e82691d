package registry

import (
	"bytes"
	"errors"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest/skill"
)

// A skillText is a SKILL.md under revision, which goes back in the encoding and
// with the line ends that it came in.
type skillText struct {
	doc *skill.Document
	// head is everything before the body, as it was written.
	head, body string
	encoding   encoding.Encoding
}

func splitText(data []byte) (*skillText, error) {
	doc, _, err := skill.ParseLenient(data)
	if err != nil {
		return nil, err
	}
	f := &skillText{doc: doc, body: doc.Body(), encoding: encodingOf(data)}
	if f.encoding != encoding.Nop {
		data = text.Decode(data)
	}
	f.head = strings.TrimSuffix(string(data), f.body)
	return f, nil
}

func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

func (f *skillText) bytes() ([]byte, error) {
	return f.encoding.NewEncoder().Bytes([]byte(f.head + f.body))
}

// withLineEnds gives text the line ends of the file.
func (f *skillText) withLineEnds(s string) string {
	if !strings.Contains(f.head, "\r\n") {
		return s
	}
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\n", "\r\n")
}

func (f *skillText) patch(passage, replacement string) error {
	// The agent was shown plain line ends, whatever the file has.
	plain := strings.ReplaceAll(f.body, "\r\n", "\n")
	passage = strings.ReplaceAll(passage, "\r\n", "\n")
	at := strings.Index(plain, passage)
	switch {
	case passage == "":
		return fault.WithHint(errors.New("the passage to replace is empty"), "quote it exactly; to add text, quote the line beside it too")
	case at < 0 && strings.Contains(strings.ReplaceAll(f.head, "\r\n", "\n")+plain, passage):
		return fault.WithHint(errors.New("the passage is in the frontmatter, which a patch cannot change"), "rewrite the skill to change its description")
	case at < 0:
		return fault.WithHint(errors.New("the passage is not in the skill"), "quote it exactly as SKILL.md has it, where variables are not filled in")
	case strings.Contains(plain[at+1:], passage):
		return fault.WithHint(errors.New("the passage occurs more than once"), "quote more of the text around it")
	}
	f.body = f.body[:f.offset(at)] + f.withLineEnds(replacement) + f.body[f.offset(at+len(passage)):]
	return nil
}

// offset turns a place in the body with plain line ends into one in the body.
func (f *skillText) offset(plain int) (offset int) {
	for range plain {
		if strings.HasPrefix(f.body[offset:], "\r\n") {
			offset++
		}
		offset++
	}
	return offset
}

func (f *skillText) rewrite(description, body string) error {
	if description == "" && body == "" {
		return fault.WithHint(errors.New("there is nothing to change"), "give a description, a body or both")
	}
	if description != "" && description != f.doc.Description() {
		doc, err := f.doc.Set("description", description)
		if err != nil {
			return err
		}
		f.head = strings.TrimSuffix(string(doc.Bytes()), doc.Body())
	}
	if body == "" {
		return nil
	}
	if !strings.HasSuffix(f.head, "\n") {
		f.head += f.withLineEnds("\n")
	}
	f.body = f.withLineEnds(strings.TrimRight(body, "\r\n") + "\n")
	return checkBody(body)
}
