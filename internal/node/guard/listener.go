package guard

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/record/news"
	"xbatch/internal/slurm"
)

const (
	// listenerWait is how long the script waits for the listening step, which then has id 0.
	listenerWait = 3 * time.Second
	// listenerTries bounds the requests for a listening step that this site will not run.
	listenerTries = 8
)

// listener keeps a small step running. Slurm tells only steps that a grace time has begun.
type listener struct {
	env     job.Env
	mutex   sync.Mutex
	stdin   io.Closer
	stopped bool
	gone    chan struct{}
}

// listen is the listening step's task. It prints a line when ready, and for each signal.
func listen() job.Status {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGINT, syscall.SIGHUP)
	signal.Notify(signals, syscall.SIGQUIT, syscall.SIGXCPU, syscall.SIGABRT, syscall.SIGALRM)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // any end of it means to go
		os.Exit(0)
	}()
	for fmt.Println("ready"); ; fmt.Println("heard") {
		<-signals
	}
}

func startListener(b *batch) *listener {
	l := &listener{env: b.env.WithoutPrefix("GO").With("GOMAXPROCS=1"), gone: make(chan struct{})}
	ready := make(chan struct{})
	isReady := sync.OnceFunc(func() { close(ready) })
	b.spawn(func() {
		defer close(l.gone)
		var err error
		for try := range listenerTries {
			began := time.Now()
			err = l.run(b, try, func(line string) {
				// A step that comes up late may have missed the signal.
				if line == "heard" || try > 0 || time.Since(began) > listenerWait {
					b.post(func() { b.emit(event.Heard{}) })
				}
				isReady()
			})
			isReady()
			if l.isStopped() {
				return
			}
			time.Sleep(time.Second << try)
		}
		b.journal.complain(news.KeepListener, err)
	})
	bounded.Run(listenerWait, func() { <-ready })
	return l
}

func (l *listener) run(b *batch, try int, heard func(line string)) error {
	srun, err := slurm.FindSrun(b.plan.Install.Srun, b.plan.Install.SlurmDir, l.env)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// It ends with its stdin.
	args := []string{"--nodelist=" + b.plan.Job.Node, "--gres=none", self, "listen"}
	// Without --mem=0 a step that requests memory by the CPU is refused beside it. But a site's filter may refuse that.
	if try%2 == 0 {
		args = append([]string{"--mem=0"}, args...)
	}
	cmd := slurm.SideStep(srun, l.env, b.job.ID, "xbatch-listener", 1, args...)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	l.mutex.Lock()
	l.stdin = stdin
	if !l.stopped {
		err = cmd.Start()
	}
	l.mutex.Unlock()
	if cmd.Process == nil {
		return err
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		heard(lines.Text())
	}
	return cmd.Wait()
}

func (l *listener) isStopped() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.stopped
}

// stop lets the step end cleanly, so that it does not change the job's exit code.
func (l *listener) stop() {
	if l == nil {
		return
	}
	l.mutex.Lock()
	l.stopped = true
	if l.stdin != nil {
		l.stdin.Close()
	}
	l.mutex.Unlock()
	bounded.Run(time.Second, func() { <-l.gone })
}
