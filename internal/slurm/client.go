package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"xbatch/internal/job"
)

// RetryTime is how long Retry goes on.
const RetryTime = 3 * time.Minute

// wholeLists keeps Slurm's commands from cutting a list of tasks short.
const wholeLists = "SLURM_BITSTR_LEN=0"

// Client makes our own calls to Slurm.
type Client struct {
	env     job.Env
	timeout time.Duration
}

// NewClient returns a client for a process with env. It looks in dir after PATH.
func NewClient(env job.Env, dir string) Client {
	// The user's preferences must not change what these commands select or print.
	env = env.WithoutPrefix("SQUEUE_", "SCANCEL_", "SCONTROL_", "SACCT_", "SINFO_", TrailPrefix)
	env = env.Without("SLURM_CLUSTERS")
	path := strings.Trim(env.Get("PATH")+":"+dir, ":") + ":/usr/bin:/usr/local/bin"
	return Client{env.With("PATH="+path, "SLURM_TIME_FORMAT=%s", "LC_ALL=C", wholeLists), job.QueryTimeout}
}

// Within returns a client that waits that long for each answer.
func (c Client) Within(timeout time.Duration) Client {
	c.timeout = timeout
	return c
}

// On returns a client for the cluster of that name. With "" it stays with this one.
func (c Client) On(cluster string) Client {
	if cluster != "" {
		c.env = c.env.With("SLURM_CLUSTERS=" + cluster)
	}
	return c
}

// Run runs one of Slurm's commands and returns its output.
func (c Client) Run(name string, args ...string) (string, error) {
	program, err := Find(name, c.env)
	if err != nil {
		return "", err
	}
	stdout, stderr, err := c.capture(program, args)
	exit, ended := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return stdout, nil
	case ended && !exit.Exited(): // some sites have Slurm signal every process of a job, ours too
		return stdout, job.ErrAway
	case errors.Is(err, context.DeadlineExceeded) || MeansAway(stderr):
		return stdout, job.ErrAway
	}
	complaint := cmp.Or(strings.TrimSpace(stderr), strings.TrimSpace(stdout)) // scontrol uses either
	if complaint == "" {
		return stdout, fmt.Errorf("%s: %w", name, err)
	}
	lines := strings.Split(complaint, "\n")
	return stdout, errors.New(lines[len(lines)-1])
}

func (c Client) capture(p Program, args []string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(ctx, p.Path)
	cmd.Args = p.Argv(args)
	cmd.Env = c.env.With(p.Trail)
	cmd.Stdout, cmd.Stderr = &out, &errs
	// In a group of its own, it is spared by what is sent to the job's.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// A site's wrapper has children, which would keep the pipes open.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// When this runs out the answer is lost, and a busy machine can be slow to read one.
	cmd.WaitDelay = c.timeout
	err = cmd.Run()
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return out.String(), errs.String(), err
}

// MeansAway reports whether a command's complaint is about reaching the controller.
func MeansAway(stderr string) bool {
	return slices.ContainsFunc(awayComplaints, func(text string) bool { return strings.Contains(stderr, text) })
}

var awayComplaints = []string{
	"Socket timed out",
	"Unable to contact slurm controller",
	"Zero Bytes were transmitted",
	"backup controller in standby",
	"Connection reset",
	"Unexpected missing socket error",
	"Controller is in standby mode",
}

// Retry repeats a call that is harmless to repeat, while the controller is away.
func Retry(call func() error) error {
	err := call()
	for end := time.Now().Add(RetryTime); errors.Is(err, job.ErrAway) && time.Now().Before(end); {
		time.Sleep(2 * time.Second)
		err = call()
	}
	return err
}

// SignalSteps sends sig to the tasks of a job, or of one step if address is JOB.STEP.
func (c Client) SignalSteps(address string, sig syscall.Signal) error {
	return c.signal("--signal="+strconv.Itoa(int(sig)), address)
}

// SignalBatch sends sig to the top process of a job's script.
func (c Client) SignalBatch(address string, sig syscall.Signal) error {
	return c.signal("--batch", "--signal="+strconv.Itoa(int(sig)), address)
}

func (c Client) signal(args ...string) error {
	// From 23.11.6 --ctld makes it one request. Older releases first fetch every job, which is slow.
	_, err := c.Within(30*time.Second).Run("scancel", slices.Insert(args, len(args)-1, "--ctld")...)
	return err
}

// Requeue requeues a job that is still running. Unlike a plain requeue, it never revives a job
// that was cancelled meanwhile. It declines in silence.
func (c Client) Requeue(address string) error {
	_, err := c.Run("scontrol", "requeue", "Incomplete", address)
	return err
}

// Cancel ends a job, or takes it out of the queue.
func (c Client) Cancel(address string) error {
	_, err := c.Run("scancel", address)
	return err
}
