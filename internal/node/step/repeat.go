package step

import (
	"errors"
	"os"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/progress"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
)

const (
	// repeatPause lets a signal that has come between two tries end the step.
	repeatPause = 100 * time.Millisecond
	// stopTime covers the batch guard's query and its look at the nodes.
	stopTime = 10 * time.Second
)

var errRepeatsOutside = errors.New(
	"on-failure=restart needs an allocation to run the step again in: use it inside salloc or a batch job")

// repeats reports whether on-failure=restart is this step's own, and not the job's or a policy's.
func (r *request) repeats() bool {
	return r.plan.Acts() && r.plan.OnFailure == settings.Restart && r.choices.UserGave("on-failure")
}

// repeat runs a step until it ends without a failure, or may not be run again. prepare gives the launch of one try.
func repeat(prepare func(try string) launch) (job.Status, error) {
	l := prepare(ipc.NewName())
	start, files := markStreams(l.env), progress.New(l.plan.ProgressFiles, l.env)
	caught := catch()
	var streak restart.Streak
	for ; ; l = prepare(ipc.NewName()) {
		l.caught = caught
		began, before := time.Now(), files.Digest()
		status, signalled, err := l.run([]uintptr{0, 1, 2}, caught.Signals)
		failure, hasFailed := l.ownFailure(status)
		if err != nil || signalled || !hasFailed {
			l.reportTerm(status)
			return status, err
		}
		isEnding, obstacle := l.isJobEnding()
		if isEnding {
			l.reportTerm(status)
			return status, nil
		}
		took := time.Since(began)
		streak.Progressed = restart.IsProgress(l.plan.Settings, restart.FilesDiffer(before, files.Digest()), took)
		streak.Brief = restart.BriefAfter(streak.Brief, took)
		if obstacle == nil {
			obstacle = streak.Obstacle(l.plan.MaxFailures)
		}
		if obstacle == nil {
			obstacle = start.rewind()
		}
		if obstacle != nil {
			l.say(news.StepNotRepeated{Obstacle: obstacle})
			l.reportOwnFailure(failure)
			return failure, nil
		}
		l.say(news.StepRepeats{Try: l.plan.Step.Try, Failures: streak.Count(), Most: l.plan.MaxFailures})
		if interruption := sleep(repeatPause, caught.Signals); interruption != 0 {
			return job.Status{Signal: interruption}, nil
		}
		streak.Failures = streak.Count()
	}
}

// ownFailure finds how a step has failed by itself. Its status may be that of the tasks that were ended for that.
func (l launch) ownFailure(status job.Status) (job.Status, bool) {
	if status.OK() {
		return status, false
	}
	if l.bare {
		return status, hasFailedBare(l, status)
	}
	failure, found := record.FailureOfTry(l.recorded(), l.plan.Step.Try)
	return job.Status{Code: failure.Number()}, found
}

// hasFailedBare goes by the status alone. mpirun says for itself how its step has gone.
func hasFailedBare(l launch, status job.Status) bool {
	_, isInterrupted := interruption(l.plan, true, status)
	return !status.OK() && !isInterrupted && status.Code != wire.ExitSaved && !l.isMPIs
}

// isJobEnding reports whether the job is being stopped, ended or preempted. Not to know is an obstacle.
func (l launch) isJobEnding() (bool, news.Obstacle) {
	if l.plan.Supervised() && ipc.Held(l.plan.Job.KillSocket()) {
		return true, nil
	}
	var info job.Info
	err := slurm.Retry(func() (err error) {
		info, err = l.client().Status(l.jobAddress())
		return err
	})
	if err != nil {
		return false, news.Unanswered{Err: err}
	}
	return !info.Running || info.InGrace(), nil
}

// reportOwnFailure stops the job, as the failure of a task would. It waits for that stop to begin, since only
// a shell has a gate to keep it from its next command.
func (l launch) reportOwnFailure(status job.Status) {
	if !l.plan.Supervised() {
		return
	}
	err := ipc.Send(l.plan.Job.Socket, wire.Message{Step: &wire.Step{Outcome: wire.Failed, Status: status}})
	if err != nil { // from another node the status has to do
		return
	}
	for end := time.Now().Add(stopTime); time.Now().Before(end) && !ipc.Held(l.plan.Job.KillSocket()); {
		time.Sleep(20 * time.Millisecond)
	}
	_ = ipc.Send(l.plan.Job.Socket, wire.Message{}) // the guard answers only once it has sent that stop's signals
}

// say writes to the step's stderr and to the record.
func (l launch) say(n news.News) {
	e := n.Event()
	linux.WriteAll(int(os.Stderr.Fd()), []byte("xbatch: "+e.Text+"\n"))
	e.Time, e.Attempt, e.Submission = time.Now().UTC().Truncate(time.Millisecond), l.attempt(), l.plan.Job.Submission
	bounded.Run(noticeTime, func() { _ = l.record().Append(e) }) // the log has it
}
