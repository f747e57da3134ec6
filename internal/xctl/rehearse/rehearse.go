// Package rehearse runs a generated script under the real guard on this machine, and plays the
// part of Slurm for it.
package rehearse

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/store"
	"xbatch/internal/settings"
	"xbatch/internal/slurm/options"
	"xbatch/rewrite"
	"xbatch/templates"
)

const (
	jobID   = "1"
	cluster = "rehearsal"
	// fewLines is how much output shows that a short attempt is a repeat. A mistake here costs no job.
	fewLines = 3
)

// Rehearsal is a script to try.
type Rehearsal struct {
	Request  rewrite.Request
	Plan     plan.Plan
	Args     []string
	Env      job.Env
	After    time.Duration
	Attempts int
	// MaySkip means that the job is requeued even if nobody saves, as a loop that skips what is finished needs.
	MaySkip bool
	Out     io.Writer

	dir        string
	controller *controller
	interrupts chan os.Signal
}

// Run reports whether the script saved and was restarted as it should.
func (r Rehearsal) Run() (bool, error) {
	var err error
	r.dir, err = os.MkdirTemp("", "xbatch-rehearsal.")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(r.dir)
	r.Plan.Install.RecordDir, r.Plan.Install.SlurmDir, r.Plan.Install.Srun = r.dir, r.dir, ""
	r.Plan.ReportTo, r.Plan.Install.OffSwitch = "", "" // it is none of the site's jobs
	r.controller, err = newController()
	if err != nil {
		return false, err
	}
	r.Env, err = standIns(r.dir, r.controller.socket, r.Env)
	if err != nil {
		return false, err
	}
	if err := os.WriteFile(r.script(), rewrite.Script(r.Request, r.Plan, nil), 0o600); err != nil {
		return false, err
	}
	r.interrupts = make(chan os.Signal, 1)
	signal.Notify(r.interrupts, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	var last restart.Output
	for number := 1; ; number++ {
		result, err := r.attempt(number)
		if err != nil {
			return false, err
		}
		if len(r.Plan.ProgressFiles) == 0 && result.output.Repeats(last, fewLines) {
			result.stuck = "it has printed the same as in the last attempt"
		}
		result.mayBeLoop = r.MaySkip && result.requeued
		if result.mayBeLoop && number > 1 && number == r.Attempts && !result.gotFurther {
			result.mayBeLoop = result.output.Exceeds(last)
		}
		last = result.output
		text, ok := result.verdict(number, r.warning())
		r.say(text)
		if !ok || !result.requeued {
			return ok, nil
		}
		if number == r.Attempts {
			r.say("the script has not finished, so it is not proven to resume: " +
				"check that its output goes on where it left off, or raise --attempts")
			return true, nil
		}
	}
}

func (r Rehearsal) script() string  { return filepath.Join(r.dir, "generated") }
func (r Rehearsal) say(text string) { fmt.Fprintln(r.Out, "rehearsal:", text) }

func (r Rehearsal) warning() time.Duration {
	return r.Plan.Warning(options.TimeLimit(r.Request.Given.Value("time")))
}

func (r Rehearsal) attempt(number int) (result, error) {
	after := settings.FormatDuration(r.After)
	r.say(fmt.Sprintf("attempt %d starts, and is warned of its time limit after %s", number, after))
	// Slurm's times are whole seconds, and attempts can be compared only if they are equally long.
	warnAt := time.Now().Add(r.After + time.Second).Truncate(time.Second)
	time.Sleep(time.Until(warnAt) - r.After)
	end := warnAt.Add(r.warning())
	r.controller.begin(number-1, end.Add(-4*r.warning()), end)

	cmd := exec.Command(templates.Bash, append([]string{"-p", r.script()}, r.Args...)...) // ended below
	cmd.Env, cmd.SysProcAttr = r.Env, &syscall.SysProcAttr{Setsid: true}
	if number > 1 {
		cmd.Env = r.Env.With("SLURM_RESTART_COUNT=" + strconv.Itoa(number-1))
	}
	compared := r.After
	if number > 1 { // it may start faster, and would then seem to get further
		compared -= r.After / 5
	}
	heard := &transcript{out: r.Out, half: time.Now().Add(compared / 2), end: time.Now().Add(compared)}
	heard.Began, heard.Ended = time.Now(), heard.end
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = heard, heard, time.Second
	if err := cmd.Start(); err != nil {
		return result{}, err
	}
	r.controller.setBatch(cmd.Process.Pid)
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the status is read below
		close(exited)
	}()

	res, err := r.direct(number, warnAt, end, exited)
	res.output, res.status = heard.Output, linux.StatusOf(cmd.ProcessState.Sys().(syscall.WaitStatus))
	for _, e := range store.For(r.dir, cluster, jobID).Read() {
		switch {
		case e.Attempt != number:
		case e.Asked != nil:
			res.told = append(res.told, whoWasAsked(e))
		case e.Kind == record.Requeued:
			res.gotFurther = e.Progressed
		case e.Bound == record.NoProgress:
			res.stuck = e.Advice
		}
	}
	return res, err
}

// direct does what Slurm would, until the script has ended.
func (r Rehearsal) direct(number int, warnAt, end time.Time, exited <-chan struct{}) (res result, err error) {
	warning := time.After(time.Until(warnAt))
	limit := time.After(time.Until(end))
	poll := time.Tick(100 * time.Millisecond)
	for {
		select {
		case <-warning:
			res.warned = time.Now()
			r.warn()
		case <-limit:
			res.timedOut = true
			r.controller.stop()
		case <-poll:
			if !res.unsaved && r.recorded(number, record.Unsaved) {
				res.unsaved = true
				r.skipToLimit()
			}
		case <-r.interrupts:
			err = errors.New("the rehearsal was interrupted")
			r.controller.stop()
		case <-exited:
			res.ended = time.Now()
			at := r.controller.requeuedAt()
			if !at.IsZero() {
				res.ended, res.requeued = at, true
			}
			res.unsaved = r.recorded(number, record.Unsaved)
			return res, err
		}
	}
}

// skipToLimit spares the user the rest of an attempt in which nobody saves.
func (r Rehearsal) skipToLimit() {
	if !r.MaySkip {
		r.controller.stop()
		return
	}
	r.controller.skipTo(time.Now().Add(lifecycle.Margin(r.warning())))
	r.controller.signal(wire.StepHeard, true) // which has the guard look at its limit again
}

func (r Rehearsal) warn() {
	_, toScript := options.WarningSignal(r.Request.Given.Value("signal"))
	own := r.Plan.Job.OwnSignal
	switch {
	case r.Plan.Job.OurWarning:
		r.controller.signal(wire.Warning, true)
	case own != 0:
		r.controller.signal(own, toScript)
	}
}

func (r Rehearsal) recorded(attempt int, kind record.Kind) bool {
	return slices.ContainsFunc(store.For(r.dir, cluster, jobID).Read(), func(e record.Event) bool {
		return e.Attempt == attempt && e.Kind == kind
	})
}

// standIns puts this program on PATH under the names of Slurm's commands.
func standIns(dir, socket string, env job.Env) (job.Env, error) {
	self, err := os.Executable()
	for _, name := range commands {
		err = errors.Join(err, os.Symlink(self, filepath.Join(dir, name)))
	}
	cwd, _ := os.Getwd() // only for the script's information
	return env.WithoutPrefix("SLURM", "XBATCH_").With(
		"PATH="+dir+":"+env.Get("PATH"),
		"XBATCH_SRUN="+dir+"/srun", "XBATCH_SCONTROL="+dir+"/scontrol", "XBATCH_SQUEUE="+dir+"/squeue",
		socketVariable+"="+socket,
		"SLURM_CONF="+os.DevNull,
		"SLURM_JOB_ID="+jobID, "SLURM_JOBID="+jobID, "SLURM_CLUSTER_NAME="+cluster,
		"SLURM_SUBMIT_DIR="+cwd,
		"SLURMD_NODENAME=localhost", "SLURM_JOB_NODELIST=localhost", "SLURM_JOB_NUM_NODES=1",
		"SLURM_NTASKS=1", "SLURM_PROCID=0", "SLURM_LOCALID=0", "SLURM_NODEID=0",
	), err
}
