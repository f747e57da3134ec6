package plan

import (
	"path/filepath"
	"slices"
)

// OffSwitch is the file of an installation that switches xbatch off while it exists. "" cannot be switched off.
type OffSwitch string

const machinesSwitch = "/etc/xbatch/off"

// OffSwitchOf returns that of the installation at prefix. A package keeps its site's files in /etc.
func OffSwitchOf(prefix string) OffSwitch {
	if prefix == "/usr" {
		return machinesSwitch
	}
	return OffSwitch(filepath.Join(prefix, machinesSwitch))
}

// Files lists the places to look. Any installation reads policy from /etc too, so a site may expect the switch there.
func (s OffSwitch) Files() []string {
	if s == "" {
		return nil
	}
	return slices.Compact([]string{string(s), machinesSwitch})
}
