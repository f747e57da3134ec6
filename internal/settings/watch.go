package settings

// Watches reports whether the guard looks for signs of life, if only for the first.
func (s Settings) Watches() bool { return s.StallTimeout > 0 || s.StartupTimeout > 0 }

// WatchedBy names the setting that turns the watch on, which tells whose wish that is.
func (s Settings) WatchedBy() string {
	if s.StallTimeout == 0 && s.StartupTimeout > 0 {
		return "startup-timeout"
	}
	return "stall-timeout"
}

// DefinesProgress reports whether the job has said what its signs of life are, so that no others count.
func (s Settings) DefinesProgress() bool { return len(s.ProgressFiles) > 0 || s.ProgressPattern != "" }
