package install

import "path/filepath"

// UserDir is one of the user's base directories.
type UserDir struct{ variable, belowHome string }

// The directories that xbatch uses.
var (
	Config = UserDir{"XDG_CONFIG_HOME", ".config"}
	Cache  = UserDir{"XDG_CACHE_HOME", ".cache"}
	Data   = UserDir{"XDG_DATA_HOME", ".local/share"}
	State  = UserDir{"XDG_STATE_HOME", ".local/state"}
)

// Dir returns our directory of that kind, or "" without a home.
func (d UserDir) Dir(getenv func(string) string) string {
	base := getenv(d.variable)
	if filepath.IsAbs(base) {
		return filepath.Join(base, "xbatch")
	}
	home := getenv("HOME")
	if filepath.IsAbs(home) {
		return filepath.Join(home, d.belowHome, "xbatch")
	}
	return ""
}
