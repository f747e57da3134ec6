package step

import (
	"os"
	"slices"
	"strconv"
	"time"

	"xbatch/internal/node/ipc"
	"xbatch/internal/node/wire"
	"xbatch/internal/slurm"
	"xbatch/internal/slurm/options"
	"xbatch/rewrite"
)

// confine keeps a step of a job with spares on the nodes that the script sees. The batch guard chooses among
// those where Slurm would have.
func (r *request) confine() (err error) {
	if r.plan.Job.Hidden == "" {
		return nil
	}
	nodes, _ := strconv.Atoi(r.env.Get("SLURM_JOB_NUM_NODES")) // without it, srun would take the spares too
	if nodes == 0 {
		nodes = r.plan.Job.Nodes
	}
	placement := rewrite.PlacementOf(r.line.Slurm, r.env.Lookup, nodes)
	placement.PID = os.Getpid()
	var reply wire.Reply
	if !r.line.DryRun { // from another node this fails, and Slurm chooses
		reply, _ = ipc.Call[wire.Reply](r.plan.Job.Socket, 5*time.Second, wire.Message{Placement: &placement})
	}
	if len(reply.Silent) > 0 {
		r.leaveOut(reply.Silent, reply.Working)
	}
	args := rewrite.Confine(r.line.Slurm, r.plan.Job, reply.Nodes)
	r.line.Slurm, err = r.srun.Scanner(options.Srun, r.env).ScanLine(args)
	return err
}

// leaveOut gives a step of the EXIT trap the nodes that live. It would wait for a dead one until Slurm gave that up.
func (r *request) leaveOut(silent, working []string) {
	client := slurm.NewClient(r.env, r.plan.Install.SlurmDir)
	living := slices.DeleteFunc(slices.Clone(working), func(name string) bool { return slices.Contains(silent, name) })
	r.env = r.env.OnNodes(working, living, client.List(living))
	r.plan.Job.Hidden += "," + client.List(silent)
	r.plan.Job.IsCrowded = true
}
