package serve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest/skill"
)

const (
	// gathering is how long one change's events get to arrive.
	gathering = 50 * time.Millisecond
	// freshness is the age past which a view that nothing watches is read again.
	freshness = 700 * time.Millisecond
	// rest is how many times its own cost passes between unprompted reloads.
	rest = 100
)

// A watcher reloads the server when the disk changes. On Linux the kernel says
// when. Elsewhere it polls: a watch costs a descriptor for each file on macOS, and
// keeps a plugin's folder from being replaced on Windows.
type watcher struct {
	server  *Server
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	polling atomic.Bool
	// recheck asks for a reload although no event came.
	recheck    chan struct{}
	catchingUp sync.Mutex

	events  *fsnotify.Watcher
	watched map[string]bool
	// targets are the files and trees in which a change matters.
	targets []string
}

func newWatcher(server *Server) *watcher {
	w := &watcher{server: server, recheck: make(chan struct{}, 1), watched: map[string]bool{}}
	w.life, w.end = context.WithCancel(context.Background())
	return w
}

func (w *watcher) start(hasEvents bool) {
	w.running.Go(func() {
		// A client's first requests come now, and should not wait for a processor.
		if w.sleep(gathering) && hasEvents {
			if err := w.listen(); err != nil {
				w.server.warn(fmt.Errorf("polling for changes, since the skills' folders cannot be watched: %w", err))
			}
		}
		w.polling.Store(true)
		for w.sleep(max(freshness, rest*w.server.view.Load().cost)) {
			w.server.refresh()
		}
	})
}

func (w *watcher) close() {
	w.end()
	w.running.Wait()
}

// sleep reports whether the watcher is to go on.
func (w *watcher) sleep(d time.Duration) bool {
	select {
	case <-w.life.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// catchUp comes before each request. A poll of many skills is rare, so an old view
// is replaced at once. Where there are events it is only checked now and then, in
// the background, for the changes that another machine makes to a shared disk.
func (w *watcher) catchUp() {
	v := w.server.view.Load()
	switch age := time.Since(v.taken); {
	case age < freshness+v.cost:
	case w.polling.Load():
		w.catchingUp.Lock()
		defer w.catchingUp.Unlock()
		if w.server.view.Load() == v {
			w.server.refresh()
		}
	case age > rest*v.cost:
		select {
		case w.recheck <- struct{}{}:
		default:
		}
	}
}

// listen reloads after events, until the watcher is closed or the kernel refuses.
func (w *watcher) listen() (err error) {
	if w.events, err = fsnotify.NewWatcher(); err != nil {
		return err
	}
	defer w.events.Close()
	for w.life.Err() == nil {
		// A folder may have changed between being read and being watched, so a new
		// watch is a reason to read again.
		added, err := w.cover()
		if err != nil {
			return err
		}
		if w.forget(w.await(added)); w.life.Err() == nil {
			w.server.refresh()
		}
	}
	return nil
}

// await returns once a reload is due, with the paths that may be other folders now.
func (w *watcher) await(due bool) (replaced map[string]bool) {
	replaced = map[string]bool{}
	var gathered <-chan time.Time
	for {
		if due && gathered == nil {
			gathered = time.After(gathering)
		}
		select {
		case event := <-w.events.Events:
			if slices.ContainsFunc(w.targets, func(target string) bool {
				return rootfs.Contains(target, event.Name) || rootfs.Contains(event.Name, target)
			}) {
				due = true
				if event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename) {
					replaced[event.Name] = true
				}
			}
		case err := <-w.events.Errors:
			if due = true; errors.Is(err, fsnotify.ErrEventOverflow) { // Anything may have happened.
				replaced["/"] = true
			}
		case <-w.recheck:
			due = true
		case <-gathered:
			return replaced
		case <-w.life.Done():
			return nil
		}
	}
}

// forget drops the watches at and below the paths. A watch follows its folder,
// which an update moves away.
func (w *watcher) forget(paths map[string]bool) {
	if len(paths) == 0 {
		return
	}
	for dir := range w.watched {
		above := dir
		for !paths[above] && above != filepath.Dir(above) {
			above = filepath.Dir(above)
		}
		if paths[above] {
			w.drop(dir)
		}
	}
}

func (w *watcher) drop(dir string) {
	_ = w.events.Remove(dir) // It went by itself if the folder did.
	delete(w.watched, dir)
}

// cover watches the folders that the view depends on, and no others.
func (w *watcher) cover() (added bool, err error) {
	wanted := w.survey(w.server.view.Load())
	for dir := range w.watched {
		if _, found := slices.BinarySearch(wanted, dir); !found {
			w.drop(dir)
		}
	}
	for _, dir := range wanted {
		if w.watched[dir] || w.life.Err() != nil {
			continue
		}
		switch err := w.events.Add(dir); {
		case err == nil:
			w.watched[dir], added = true, true
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ELOOP):
			return false, err
		}
	}
	return added, nil
}

// survey sets the targets, and returns the folders to watch, sorted.
func (w *watcher) survey(v *view) []string {
	w.targets = slices.Clone(w.server.options.Settings)
	for _, root := range v.Roots() {
		if root.Dir != "" {
			w.targets = append(w.targets, root.Dir)
		}
	}
	files := slices.Clone(w.server.options.Settings)
	for _, s := range v.Skills() {
		if s.Plugin == nil {
			files = append(files, filepath.Join(s.Dir, skill.File))
		}
	}
	// An edit through a link is an event only where the link leads.
	for _, name := range files {
		if _, err := os.Readlink(name); err != nil {
			continue
		}
		if target, err := rootfs.RealPath(name); err == nil {
			w.targets = append(w.targets, target)
		}
	}
	folders := v.Folders()
	for _, target := range w.targets {
		folders = append(folders, nearestFolder(filepath.Dir(target)))
	}
	slices.Sort(folders)
	return folders
}

// nearestFolder returns dir, or else its closest ancestor that exists.
func nearestFolder(dir string) string {
	if _, err := os.Stat(dir); err == nil || dir == filepath.Dir(dir) {
		return dir
	}
	return nearestFolder(filepath.Dir(dir))
}
