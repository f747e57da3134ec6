package job

import (
	"slices"
	"strings"
)

// Env is an environment, in order. Its methods leave the receiver unchanged.
type Env []string

// Lookup finds a variable, as os.LookupEnv does.
func (e Env) Lookup(name string) (string, bool) {
	for _, entry := range e {
		if is(entry, name) {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Without removes variables.
func (e Env) Without(names ...string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return is(entry, name) })
	})
}

// WithoutPrefix removes the variables whose names start with any of prefixes.
func (e Env) WithoutPrefix(prefixes ...string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// Only returns those of the variables that are set.
func (e Env) Only(names ...string) (kept Env) {
	for _, name := range names {
		if value, ok := e.Lookup(name); ok {
			kept = append(kept, name+"="+value)
		}
	}
	return kept
}

// WithoutJob removes what Slurm tells a job and its steps, and keeps what leads to the controller.
func (e Env) WithoutJob() Env {
	kept := e.Only("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET")
	return append(e.WithoutPrefix("SLURM_", "SLURMD_", "SRUN_"), kept...)
}

// With sets variables, each given as NAME=value.
func (e Env) With(entries ...string) Env {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i], _, _ = strings.Cut(entry, "=")
	}
	return append(e.Without(names...), entries...)
}

func is(entry, name string) bool {
	return len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name
}
