package guard

import (
	"os"
	"slices"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/progress"
	"xbatch/internal/record/news"
	"xbatch/internal/shell"
)

const doneCommandTime = 10 * time.Minute

// doneHook has done-command say whether the work is finished.
type doneHook struct {
	tools
	// heldBefore means that it said so before the script, of an earlier job's work.
	heldBefore bool
	// These are how a script stood when it stalled: whether in its last command, and which files it was writing.
	wasInFinale bool
	written     []string
}

func (h *doneHook) ask(env job.Env) error {
	return h.commands.run(linux.Command{Argv: linux.Shell(h.plan.DoneCommand), Env: env, Limit: doneCommandTime})
}

func (h *doneHook) beforeScript(p *preparation) { h.heldBefore = h.ask(p.env) == nil }

// appraise looks at a script that has stalled, before it is stopped.
func (h *doneHook) appraise(script int) {
	trees := procfs.OwnTrees()
	i := slices.IndexFunc(trees, func(p *proctree.Process) bool { return p.PID == script })
	h.wasInFinale = i >= 0 && trees[i].IsInFinale()
	h.written = nil
	for _, p := range proctree.All(trees...) {
		for _, d := range procfs.Descriptors(p.PID) {
			if d.IsFile() && d.Writes() {
				h.written = append(h.written, d.Target)
			}
		}
	}
}

func (h *doneHook) afterScript(a action.Review, env job.Env) (unfinished bool) {
	err := h.ask(env)
	if err != nil {
		h.journal.write(news.NotDone{Err: err})
	}
	if err != nil || !a.AfterStall {
		return err != nil
	}
	doubt := h.doubt(env)
	if doubt != news.NoDoubt {
		h.journal.write(news.FoundDone{Doubt: doubt})
	}
	return doubt != news.NoDoubt
}

// doubt says why its word is not enough for a script that has not ended by itself.
func (h *doneHook) doubt(env job.Env) news.Doubt {
	switch {
	case h.heldBefore:
		return news.HeldBefore
	case !h.wasInFinale:
		return news.CommandsLeft
	case shell.LooksForFiles([]byte(h.plan.DoneCommand)) && h.wasWriting(progress.Named(h.plan.DoneCommand, env)):
		return news.StillOpen
	}
	return news.NoDoubt
}

func (h *doneHook) wasWriting(paths []string) bool {
	for _, written := range h.written {
		open, err := os.Stat(written)
		isSame := func(path string) bool {
			named, fault := os.Stat(path)
			return fault == nil && os.SameFile(open, named)
		}
		if err == nil && slices.ContainsFunc(paths, isSame) {
			return true
		}
	}
	return false
}
