package linux

import (
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
)

// catching returns the signals of a process that runs this test alone, since Catch is for good.
// That process starts with the signals in blocked held back. The parent's test is over then.
func catching(t *testing.T, blocked job.SignalSet) (c Caught, isChild bool) {
	if os.Getenv("CATCHING") != "" {
		return Catch(), true
	}
	runtime.LockOSThread() // the thread ends with the test
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{Val: [16]uint64{uint64(blocked)}}, nil); err != nil {
		t.Fatal(err)
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	child.Env = append(os.Environ(), "CATCHING=1", "GODEBUG=asyncpreemptoff=1")
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return c, false
}

func TestEverySignalIsCaughtAtOnce(t *testing.T) {
	c, isChild := catching(t, job.SetOf(syscall.SIGUSR1, syscall.SIGALRM, job.LastOwn))
	if !isChild {
		return
	}
	wanted := job.SetOf(
		syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGALRM, syscall.SIGTSTP, syscall.SIGURG,
		35, job.LastOwn, job.LastSignal,
	)
	for sig := range (wanted | passedOn()).All() {
		Send(os.Getpid(), sig)
		got := <-c.Signals
		if got != sig {
			t.Errorf("sent %v, and got %v", sig, got)
		}
	}
}

func TestAStormCrowdsOutNothing(t *testing.T) {
	c, isChild := catching(t, 0)
	if !isChild {
		return
	}
	for i := range 1000 {
		Send(os.Getpid(), syscall.SIGUSR1)
		if i%100 == 0 {
			runtime.GC()
		}
	}
	Send(os.Getpid(), syscall.SIGTERM)
	for sig := <-c.Signals; sig != syscall.SIGTERM; sig = <-c.Signals {
		if sig != syscall.SIGUSR1 {
			t.Fatalf("got %v", sig)
		}
	}
}

func TestAChildInheritsWhatIsIgnored(t *testing.T) {
	c, isChild := catching(t, 0)
	if !isChild {
		return
	}
	var status []byte
	var err error
	ignored := job.SetOf(syscall.SIGUSR2, syscall.SIGPIPE, syscall.SIGTSTP)
	c.Ignoring(ignored, func() { status, err = exec.Command("cat", "/proc/self/status").Output() })
	got := job.ParseSignalSet(string(status), "SigIgn") & (passedOn() | ignored)
	if err != nil || got != ignored {
		t.Errorf("it ignores %x, not %x: %v", got, ignored, err)
	}
	<-c.Exits
	Send(os.Getpid(), syscall.SIGUSR2)
	sig := <-c.Signals
	if sig != syscall.SIGUSR2 {
		t.Errorf("got %v", sig)
	}
}

func TestWhatNohupIgnoresIsKnown(t *testing.T) {
	signal.Ignore(syscall.SIGHUP)
	defer signal.Reset(syscall.SIGHUP)
	c, isChild := catching(t, 0)
	if isChild && (!c.Ignored.Has(syscall.SIGHUP) || c.Ignored.Has(syscall.SIGTERM)) {
		t.Errorf("got %x", c.Ignored)
	}
}

func TestAFailedWaitIsNoSuccess(t *testing.T) {
	status := Wait(1)
	if status.OK() {
		t.Errorf("got %v", status)
	}
}
