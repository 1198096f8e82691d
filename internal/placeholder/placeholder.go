// Package placeholder knows each vendor's names for a plugin's two folders, so
// that a name means the same in a server's configuration and in a skill's text.
package placeholder

// IsRoot reports whether a variable's name stands for the plugin's folder.
func IsRoot(name string) bool {
	switch name {
	case "PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT", "CODEX_PLUGIN_ROOT", "COPILOT_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "extensionPath":
		return true
	}
	return false
}

// IsData reports whether a variable's name stands for the plugin's data folder.
func IsData(name string) bool {
	switch name {
	case "PLUGIN_DATA", "CLAUDE_PLUGIN_DATA", "CODEX_PLUGIN_DATA", "COPILOT_PLUGIN_DATA", "CURSOR_PLUGIN_DATA":
		return true
	}
	return false
}
