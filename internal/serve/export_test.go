package serve

// Poll makes a server that is not serving yet watch as it does without inotify.
func (s *Server) Poll() {
	s.watcher.close()
	s.watcher = newWatcher(s)
	s.watcher.start(false)
}
