// Package xdg finds the user's own directories for xbatch.
package xdg

import "path/filepath"

// Kind is one of the base directories.
type Kind struct{ variable, belowHome string }

// The kinds that xbatch uses.
var (
	Config = Kind{"XDG_CONFIG_HOME", ".config"}
	Data   = Kind{"XDG_DATA_HOME", ".local/share"}
	State  = Kind{"XDG_STATE_HOME", ".local/state"}
)

// Dir returns our directory of that kind, or "" without a home.
func (k Kind) Dir(getenv func(string) string) string {
	if base := getenv(k.variable); filepath.IsAbs(base) {
		return filepath.Join(base, "xbatch")
	}
	if home := getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, k.belowHome, "xbatch")
	}
	return ""
}
