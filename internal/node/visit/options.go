package visit

import (
	"errors"
	"slices"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/slurm"
	"xbatch/internal/survey"
)

// The first releases of Slurm that know these options.
const (
	knowsNoVNI            job.Release = 2302
	knowsExternalLauncher job.Release = 2311
)

// optionsToTry lists the ways to request a visit's step, best first. A site may refuse any of them.
func optionsToTry(release job.Release, purpose survey.Purpose, hasGPUs bool) (all [][]string) {
	var network []string
	if release >= knowsNoVNI { // on Slingshot a step takes one of a few virtual networks
		network = []string{"--network=no_vni"}
	}
	for _, gres := range gresToTry(release, purpose, hasGPUs) {
		// --mem=0 overrides a default that a site's filter gives to steps, and other filters forbid it.
		all = append(all, slices.Concat(network, gres, []string{"--mem=0"}), slices.Concat(network, gres))
	}
	if network != nil {
		all = append(all, []string{"--gres=none"})
	}
	return all
}

// gresToTry ends with no GPUs at all, which fits every job.
func gresToTry(release job.Release, purpose survey.Purpose, hasGPUs bool) [][]string {
	none := []string{"--gres=none"}
	var likeTheJob []string // a step inherits the job's options, which need not give it all of the job's GPUs
	switch {
	case !purpose.NeedsGPUs():
		return [][]string{none}
	case !hasGPUs:
		return [][]string{likeTheJob, none}
	case release >= knowsExternalLauncher:
		return [][]string{{"--external-launcher"}, likeTheJob, none}
	default: // these releases cannot count a step's GPUs by the socket, and give it all instead
		return [][]string{{"--gpus-per-socket=1", "--sockets-per-node=1"}, likeTheJob, none}
	}
}

// refusal is what srun has said when it has ended without starting the visit on any node.
type refusal string

func (r refusal) Error() string { return string(r) }

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

// Slurm blames memory for a node that it has not heard from, as after a restart of the controller. A
// visit's step requests no memory.
const (
	noMemory      = "Memory required by task is not available"
	nodeIsMissing = "the controller is waiting to hear from a node of the job"
)

// temporaryReasons are that one, and those for which srun would wait and try again.
var temporaryReasons = []string{
	nodeIsMissing, "nodes are busy", "presently disabled", "is still running", "ports are in use",
	"Requires more ports", "temporarily unavailable", "resources currently not available",
}

// isTemporary reports whether the same request may succeed in a moment.
func isTemporary(err error) bool {
	reason, refused := errors.AsType[refusal](err)
	if !refused {
		return errors.Is(err, job.ErrAway)
	}
	return slurm.MeansAway(string(reason)) || slices.ContainsFunc(temporaryReasons, func(text string) bool {
		return strings.Contains(string(reason), text)
	})
}
