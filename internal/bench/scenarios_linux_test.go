package bench

import (
	"fmt"
	"slices"
)

type scenario struct {
	name    string
	contest func(world) *contest
}

type section struct {
	title     string
	scenarios []scenario
}

func sections() []section {
	return []section{
		{"Against the peers", []scenario{
			{"one plugin from git", func(w world) *contest { return oneFromGit(w, w.hosted(w.wshobson(), 0)) }},
			{"40 files of a large repository", oneOfMany},
			{"one plugin from a folder", oneFromFolder},
			{"91 plugins from a folder", allFromFolder},
			{"list 91 plugins", listPlugins},
			{"list 1,000 skills", func(w world) *contest { return readSkills(w, 1000, 0.2, "list") }},
			{"list 10,000 skills", func(w world) *contest { return readSkills(w, 10_000, 0.2, "list") }},
			{"find among 10,000 skills", func(w world) *contest { return readSkills(w, 10_000, 0.25, "find", "reviews") }},
			{"no-op install of a 91-plugin lockfile", func(w world) *contest { return nothingToDo(w, "install") }},
			{"no-change update of 91 plugins", func(w world) *contest { return nothingToDo(w, "update", "--project") }},
		}},
		{"Git, 50 ms away", farAway()},
		{"Other repositories", otherRepositories()},
		{"Each command, with 91 plugins", eachCommand()},
		{"Ten times the input", tenfold()},
	}
}

// installs returns agentpkg installing so many plugins.
func installs(w world, plugins int, args ...string) *contender {
	// The built-ins have a receipt too.
	return &contender{name: "agentpkg", timed: []line{w.ours(append([]string{"install"}, args...)...)}, did: holds(".agentpkg/plugins", "receipt.json", plugins+1)}
}

func installsAll(w world, m market) *contender {
	return installs(w, len(m.plugins), m.dir, "--all", "--local-only")
}

func processStart(w world) *contender {
	return &contender{name: "`--version`", home: w.userAfter(), timed: []line{w.ours("--version")}, did: says("agentpkg", 1)}
}

// copies returns cp, and cp made as durable as an install is.
func copies(dir string) (plain, durable *contender) {
	cp, did := line{"cp", "-r", dir, "../home/copy"}, holds("copy", "", countFiles(dir, ""))
	return &contender{name: "`cp -r`", timed: []line{cp}, did: did},
		&contender{name: "`cp -r` and `sync`", timed: []line{cp, {"sync", "--file-system", "."}}, did: did}
}

func clones(url string) *contender {
	return &contender{name: "`git clone --depth 1`", timed: []line{{"git", "clone", "--quiet", "--depth=1", url, "../home/clone"}}, did: holds("clone", "SKILL.md", 1)}
}

func oneFromGit(w world, url string) *contest {
	m := w.wshobson()
	// The floor has the trees, and is yet to ask for any file.
	fetch := line{"git", "clone", "--quiet", "--bare", "--depth=1", "--filter=blob:none", url, "../home/clone"}
	return &contest{
		ours: installs(w, 1, url, "--pick", m.pick), peers: gitPeers(w, m, url), targets: []target{timesFastestPeer(0.5)},
		yardsticks: []*contender{{name: "a filtered fetch", timed: []line{fetch}, did: holds("clone/objects/pack", "", 2)}},
	}
}

func oneOfMany(w world) *contest {
	m := w.corpus("openai-plugins", "openai-curated", "game-studio")
	clone := clones(w.hosted(m, 0))
	return &contest{
		ours: installs(w, 1, w.hosted(m, 0), "--pick", m.pick), yardsticks: []*contender{clone},
		targets: []target{times(0.5, clone), movesUnder(1000), memoryUnder(100)},
	}
}

func oneFromFolder(w world) *contest {
	m := w.wshobson()
	cp, durable := copies(m.folder(m.pick))
	return &contest{
		ours: installs(w, 1, m.dir, "--pick", m.pick), peers: clientsInstall(w, m, []string{m.pick}, m.dir),
		yardsticks: []*contender{processStart(w), cp, durable}, targets: []target{timesFastestPeer(0.5)},
	}
}

func allFromFolder(w world) *contest {
	m := w.wshobson()
	cp, durable := copies(m.folder(""))
	gh, skills := skillCopiers(w, m)
	return &contest{
		ours: installsAll(w, m), peers: append(clientsInstall(w, m, m.plugins, m.dir), gh, skills),
		yardsticks: []*contender{cp, durable}, targets: []target{times(2, cp), times(1, gh), memoryUnder(100)},
	}
}

func listPlugins(w world) *contest {
	m := w.wshobson()
	gh, skills := skillCopiers(w, m)
	count := countFiles(m.folder(""), "SKILL.md")
	codex, claude := clients()[0].install(w, m, m.plugins, m.dir), clients()[1].install(w, m, m.plugins, m.dir)
	return &contest{
		ours: installsAll(w, m).then(w, says(m.dir, len(m.plugins)), "list"),
		peers: []*contender{
			codex.then(w, says("installed, enabled", len(m.plugins)), "plugin", "list"), claude.then(w, says("@"+m.name, len(m.plugins)-1), "plugin", "list"),
			gh.then(w, says(m.dir, count), "skill", "list"), skills.then(w, says(".agents/skills", count), "list", "--global"),
		},
		yardsticks: []*contender{processStart(w)}, targets: []target{timesFastestPeer(0.5)},
	}
}

func readSkills(w world, count int, factor float64, args ...string) *contest {
	count = w.size(count)
	give, all, shown := w.looseSkills(count), says("skill-", count), count
	if args[0] == "find" {
		shown = 1
	}
	ours := &contender{name: "agentpkg", timed: []line{w.ours(slices.Concat([]string{"skills"}, args)...)}, did: says("skill-", shown)}
	stat := &contender{name: "`find`", timed: []line{{"find", "../home/.agents", "-name", "SKILL.md", "-size", "+0"}}, did: all}
	return &contest{
		ours: ours.as(w, give), yardsticks: []*contender{stat.as(w, give), processStart(w)},
		peers: []*contender{
			peerRuns(w, "gh", all, "gh", "skill", "list").as(w, give),
			peerRuns(w, "Copilot CLI", all, "copilot", "skill", "list").as(w, give),
		},
		targets: []target{timesFastestPeer(factor), memoryUnder(100)},
	}
}

func nothingToDo(w world, args ...string) *contest {
	m, start := w.wshobson(), processStart(w)
	return &contest{
		ours:       installs(w, 0, w.hosted(m, 0), "--all", "--local-only", "--project").then(w, says(fmt.Sprint(len(m.plugins), " plugins"), 1), args...),
		yardsticks: []*contender{start}, targets: []target{times(5, start)},
	}
}
