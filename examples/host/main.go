// Host shows how an agent written in Go uses the skill registry. It has no model:
// for each line of input it prints what a real host would send to one.
//
//	echo "calculate a percentage" | go run ./examples/host ~/.agents/skills
//
// The arguments are folders of loose skills, in order of precedence. A line that
// starts with "..." continues the last request, and "/compact" drops the history.
package main

import (
	"bufio"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"strings"

	"github.com/agentpkg/agentpkg/registry"
)

//go:embed builtins
var embedded embed.FS

func main() {
	if err := run(os.Args[1:], os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(folders []string, in io.Reader, out io.Writer) error {
	builtins, err := fs.Sub(embedded, "builtins")
	if err != nil {
		return err
	}
	var config registry.Config
	for _, dir := range folders {
		config.Roots = append(config.Roots, registry.Root{Kind: registry.LooseSkills, Scope: "user", Dir: dir})
	}
	config.Roots = append(config.Roots, registry.Root{Kind: registry.OnePackage, FS: builtins, BuiltIn: true})

	snapshot := registry.Load(config)
	fmt.Fprint(out, snapshot.Catalog(registry.DefaultBudget).Text)

	conversation := snapshot.NewConversation(registry.ConversationOptions{Tools: []string{"calculator", "shell"}})
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		// Reloading is cheap, so a skill that was just saved counts at once.
		snapshot = snapshot.Reload(config)
		conversation.SetSnapshot(snapshot)

		var turn registry.Turn
		switch request := lines.Text(); {
		case request == "/compact":
			conversation.Forget()
			continue
		case strings.HasPrefix(request, "..."):
			turn = conversation.Continue(request)
		default:
			turn = conversation.Request(request)
		}
		fmt.Fprintf(out, "\n> %s\n%s%s", lines.Text(), turn.Notice(), turn.Prompt())
		for _, grant := range conversation.Tools() {
			fmt.Fprintln(out, "Bound the tool", grant.Tool)
		}
	}
	return lines.Err()
}
