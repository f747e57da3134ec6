package procfs

import (
	"slices"

	"xbatch/internal/node/proctree"
)

// WithScripts gives each shell in the trees its Script, which Read does only where it may have traps.
func WithScripts(trees []*proctree.Process) []*proctree.Process {
	for _, p := range proctree.All(trees...) {
		if p.IsShell() && !p.IsForked && p.Script == "" {
			_, p.Script = Script(p.PID)
		}
	}
	return trees
}

// Trees reads the job's processes, with all that tells its monitors from its work.
func (j Job) Trees() []*proctree.Process {
	trees := Read(j.Tops())
	for _, p := range trees {
		p.OfScript = slices.Contains(j.ofScript, p.PID)
	}
	return WithScripts(trees)
}

// OwnTrees is Trees for what runs below a batch guard, which is this process.
func OwnTrees() []*proctree.Process {
	own := Own()
	return Job{Guarded: own, ofScript: own}.Trees()
}
