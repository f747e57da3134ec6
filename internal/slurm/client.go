package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"xbatch/internal/proc"
)

// ErrAway means that the controller did not answer. It may still act on the request.
var ErrAway = errors.New("the controller does not answer")

const (
	// Patience is below the least KillWait. Slurm's own commands take 18 s to give up.
	Patience = 4 * time.Second
	// Insistence is how long Insist goes on.
	Insistence = 3 * time.Minute
)

// Client makes our own calls to Slurm.
type Client struct {
	env     proc.Env
	timeout time.Duration
}

// NewClient returns a client for a process with env. It looks in dir after PATH.
func NewClient(env proc.Env, dir string) Client {
	// The user's preferences must not change what these commands select or print.
	env = env.WithoutPrefix("SQUEUE_", "SCANCEL_", "SCONTROL_", "SINFO_", "SACCT_", TrailPrefix).Without("SLURM_CLUSTERS")
	path := strings.Trim(env.Get("PATH")+":"+dir, ":") + ":/usr/bin:/usr/local/bin"
	return Client{env.With("PATH="+path, "SLURM_TIME_FORMAT=%s", "LC_ALL=C"), Patience}
}

// Within returns a client that waits that long for each answer.
func (c Client) Within(timeout time.Duration) Client {
	c.timeout = timeout
	return c
}

// Run runs one of Slurm's commands and returns its output.
func (c Client) Run(name string, args ...string) (string, error) {
	program, err := Find(name, c.env)
	if err != nil {
		return "", err
	}
	stdout, stderr, err := c.capture(program, args)
	switch {
	case err == nil:
		return stdout, nil
	case errors.Is(err, context.DeadlineExceeded) || MeansAway(stderr):
		return stdout, ErrAway
	case strings.TrimSpace(stderr) == "":
		return stdout, fmt.Errorf("%s: %w", name, err)
	}
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	return stdout, errors.New(lines[len(lines)-1])
}

func (c Client) capture(p Program, args []string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(ctx, p.Path)
	cmd.Args, cmd.Env, cmd.Stdout, cmd.Stderr = p.Argv(args), c.env.With(p.Trail), &out, &errs
	// In a group of its own, it is spared by what is sent to the job's.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = 100 * time.Millisecond
	if err = cmd.Run(); err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return out.String(), errs.String(), err
}

// MeansAway reports whether a command's complaint is about reaching the controller.
func MeansAway(stderr string) bool {
	for _, text := range []string{"Socket timed out", "Unable to contact slurm controller", "Zero Bytes were transmitted", "backup controller in standby", "Connection reset"} {
		if strings.Contains(stderr, text) {
			return true
		}
	}
	return false
}

// Insist repeats a call that is harmless to repeat, while the controller is away.
func Insist(call func() error) error {
	err := call()
	for end := time.Now().Add(Insistence); errors.Is(err, ErrAway) && time.Now().Before(end); {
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
	_, err := c.Run("scancel", args...)
	return err
}

// Requeue requeues a job that is still running. Unlike a plain requeue, it never revives a job
// that was cancelled meanwhile. It declines in silence.
func (c Client) Requeue(address string) error {
	_, err := c.Run("scontrol", "requeue", "Incomplete", address)
	return err
}

// Update changes one field of a job, given as Name=value.
func (c Client) Update(address, field string) error {
	_, err := c.Run("scontrol", "update", "JobId="+address, field)
	return err
}
