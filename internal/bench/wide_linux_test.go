package bench

import (
	"os"
	"slices"
	"strings"
)

// otherRepositories installs each of the other layouts whole.
func otherRepositories() (all []scenario) {
	for _, repository := range []struct {
		archive string
		plugins int
	}{{"anthropics-claude-plugins-official", 53}, {"anthropics-skills", 3}, {"github-awesome-copilot", 92}, {"obra-superpowers", 1}, {"openai-plugins", 180}} {
		all = append(all, scenario{repository.archive + " from a folder", func(w world) *contest {
			m := w.corpus(repository.archive, "", "")
			cp, durable := copies(m.dir)
			return &contest{ours: installs(w, min(repository.plugins, w.size(repository.plugins)), m.dir, "--all", "--local-only"), yardsticks: []*contender{cp, durable}}
		}})
	}
	return append(all, scenario{"openai-plugins from git", func(w world) *contest {
		m := w.corpus("openai-plugins", "", "")
		return &contest{ours: installs(w, len(m.plugins), w.hosted(m, 0), "--all"), yardsticks: []*contender{clones(w.hosted(m, 0))}}
	}})
}

// A command is run by a user who has a market's plugins, and has saved the market.
// In its lines PLUGIN is the pick, MARKET and FOLDER the folders that it came from,
// NAME the market's, INSTALLED the one that it is in, SERVER an MCP server, and GUARDED one behind a login.
type command struct {
	before, timed, says string
	// scales marks the commands whose work grows with the store.
	scales bool
}

// title is the timed line, whose remark after a "#" is not run.
func (c command) title() string {
	timed, state, _ := strings.Cut(c.timed, " #")
	return "`" + timed + "`" + state
}

const linkFive = "link claude codex copilot gemini opencode"

func commands() []command {
	const remove, install = "remove PLUGIN", "install MARKET --pick PLUGIN"
	const addServer = "mcp add demo --approve --yes -- SERVER " + serverArgument
	const addGuarded, addMarket = "mcp add guarded GUARDED --approve --yes", "marketplace add MARKET"
	return []command{
		{"", "--help", "install", false},
		{"", "list --json", "PLUGIN", true},
		{"", "show PLUGIN", "PLUGIN", true},
		{"", "search PLUGIN", "PLUGIN", true},
		{"", "install MARKET --list", "PLUGIN", true},
		{"", "update", "up to date", true},
		{"", "doctor", "plugins", true},
		{"", "repair", "up to date", false},
		{"", "skills list", "PLUGIN:", true},
		{"", "skills find reviews", ":", true},
		{"", "skills catalog", "<", true},
		{"", "skills show deep-research", "deep-research", true},
		{"", "skills tools --json", "tools", false},
		{"", "mcp list --json", "servers", true},
		{"", "marketplace list", "plugins", false},
		{"", "marketplace update", "current", false},
		{addMarket, "marketplace remove NAME", "NAME", false},
		{addMarket + "; marketplace remove NAME", addMarket, "NAME", true},
		{"", "validate INSTALLED", "PLUGIN", false},
		{"", "convert FOLDER -o out.zip --force", "PLUGIN", false},
		{"", "new skill mine --force", "mine", false},
		{"", "new plugin fresh --force", "fresh", false},
		{"", "skills import FOLDER/skills --force", "my-skills", false},
		{"", addServer, "demo", false},
		{addServer, "approve demo", "demo", false},
		{addServer, "mcp tools demo/demo", "echo", false},
		{addServer, `mcp call demo/demo echo {"text":"hello"}`, "hello", true},
		{addServer, "mcp run demo/demo", "", false},
		{"mcp add keyed --yes --env KEY -- SERVER", "mcp set keyed KEY --env OTHER", "KEY", false},
		{addGuarded, "mcp login guarded", "Logged in", false},
		{addGuarded + "; mcp login guarded", "mcp logout guarded", "Logged out", false},
		{"", "serve", "", true},
		{"disable PLUGIN", "enable PLUGIN", "PLUGIN", true},
		{"enable PLUGIN", "disable PLUGIN", "PLUGIN", false},
		{"trust --revoke", "trust", "project", false},
		{install, remove, "PLUGIN", false},
		{install + "; " + remove, install, "PLUGIN", true},
		// These come last, since a linked client gives every other change more to do.
		{"link claude; unlink claude", "link claude", "Claude Code", true},
		{"link claude", "unlink claude", "Unlinked", true},
		{"link claude", "link claude # again", "Claude Code", true},
		{"link claude; disable PLUGIN", "enable PLUGIN # with one client linked", "PLUGIN", true},
		{linkFive + "; enable PLUGIN", "disable PLUGIN # with five clients linked", "PLUGIN", true},
		{linkFive, "doctor # with five clients linked", "plugins", true},
		{linkFive + "; unlink", linkFive, "OpenCode", true},
	}
}

// contender takes any more flags for the user's install.
func (c command) contender(w world, m market, flags ...string) *contender {
	fill := strings.NewReplacer("PLUGIN", m.pick, "MARKET", m.dir, "FOLDER", m.folder(m.pick), "INSTALLED", "../home/.agentpkg/plugins/"+m.pick,
		"NAME", m.name, "SERVER", must(os.Executable()), "GUARDED", w.guarded.URL+"/mcp").Replace
	parse := func(text string) line {
		text, _, _ = strings.Cut(text, " #")
		args := strings.Fields(text)
		for i := range args {
			args[i] = fill(args[i])
		}
		return w.ours(args...)
	}
	each := &contender{name: "agentpkg", timed: []line{parse(c.timed)}, did: says(fill(c.says), 1)}
	if c.says == "" {
		each.did = saysNothing
	}
	for text := range strings.FieldsFuncSeq(c.before, func(r rune) bool { return r == ';' }) {
		each.before = append(each.before, parse(text))
	}
	return each.as(w, append(parse("install MARKET --all --local-only"), flags...), parse("marketplace add MARKET"))
}

// cold has a contender start each round without agentpkg's cache.
func cold(c *contender) *contender {
	c.before = append(c.before, line{"rm", "-rf", "../home/.agentpkg/cache"})
	return c
}

func eachCommand() (all []scenario) {
	for _, c := range commands() {
		all = append(all, scenario{c.title(), func(w world) *contest {
			uncached := cold(c.contender(w, w.wshobson()))
			ours, start := c.contender(w, w.wshobson()), processStart(w)
			uncached.name = "with no cache"
			return &contest{ours: ours, yardsticks: []*contender{uncached, start}}
		}})
	}
	return all
}

// grows compares work at a size with the same at a tenth of it. Twelve times the
// time counts as linear, to allow for noise and for the processor's caches.
func grows(name string, size int, work func(w world, size int) (ours *contender, yardsticks []*contender)) scenario {
	return scenario{name, func(w world) *contest {
		ours, yardsticks := work(w, size)
		tenth, _ := work(w, size/10)
		tenth.name = "a tenth"
		return &contest{ours: ours, yardsticks: append([]*contender{tenth}, yardsticks...), targets: []target{times(12, tenth), memoryUnder(150)}}
	}}
}

func tenfold() []scenario {
	all := []scenario{
		grows("4,000 plugins from a folder", 4000, func(w world, size int) (*contender, []*contender) {
			cp, _ := copies(w.generated(size).dir)
			return installsAll(w, w.generated(size)), []*contender{cp}
		}),
		grows("4,000 plugins from git", 4000, func(w world, size int) (*contender, []*contender) {
			m := w.generated(size)
			return installs(w, len(m.plugins), w.hosted(m, 0), "--all"), []*contender{clones(w.hosted(m, 0))}
		}),
		grows("one plugin of 50,000 files and 20,000 refs", 5000, func(w world, size int) (*contender, []*contender) {
			m := w.generated(size)
			url := w.hosted(m, w.size(4*size))
			return installs(w, 1, url, "--pick", m.pick), []*contender{clones(url)}
		}),
		grows("a git pack of 500 MB", 500, func(w world, size int) (*contender, []*contender) {
			url := w.hosted(market{dir: w.heavy(size)}, 0)
			return installs(w, 1, url), []*contender{clones(url)}
		}),
		grows("list 10,000 skills, with no cache", 10_000, func(w world, size int) (*contender, []*contender) {
			listing := readSkills(w, size, 0, "list")
			return cold(listing.ours), slices.DeleteFunc(listing.peers[:1], func(gh *contender) bool { return gh == nil })
		}),
		grows("find among 10,000 skills, with no cache", 10_000, func(w world, size int) (*contender, []*contender) {
			return cold(readSkills(w, size, 0, "find", "reviews").ours), nil
		}),
	}
	for _, unpack := range []line{{".tar.gz", "tar", "-C", "../home", "-xf"}, {".tar", "tar", "-C", "../home", "-xf"}, {".zip", "unzip", "-qd", "../home"}} {
		all = append(all, grows("a "+unpack[0]+" of 500 MB", 500, func(w world, size int) (*contender, []*contender) {
			archive, did := w.archive(unpack[0], size), holds("skills", "", size/10)
			return installs(w, 1, archive), []*contender{{name: "`" + unpack[1] + "`", timed: []line{append(unpack[1:], archive)}, did: did}}
		}))
	}
	for _, c := range commands() {
		if c.scales {
			all = append(all, grows("4,000 plugins: "+c.title(), 4000, func(w world, size int) (*contender, []*contender) {
				return c.contender(w, w.generated(size)), nil
			}))
		}
	}
	for _, c := range []command{
		{"", "mcp list --json", "PLUGIN", true},
		{linkFive + "; enable PLUGIN", "disable PLUGIN # with five clients linked", "PLUGIN", true},
	} {
		all = append(all, grows("4,000 servers and hooks: "+c.title(), 4000, func(w world, size int) (*contender, []*contender) {
			return c.contender(w, w.runnable(size), "--approve"), nil
		}))
	}
	return all
}
