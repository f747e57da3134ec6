package visit

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"xbatch/internal/node/ipc"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/survey"
)

func TestAGuardsRefusalIsShownAsItIs(t *testing.T) {
	socket := ipc.NewName()
	listener, err := ipc.Listen(socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go ipc.Answer(listener, func(m wire.Message) wire.Reply {
		if m.Checkpoint == record.Manual {
			return wire.Reply{Refusal: "it is being stopped"}
		}
		return wire.Reply{}
	})
	send := func(socket string, cause record.Cause) survey.Receipt {
		return receiptFor(cause, ipc.Send(socket, wire.Message{Checkpoint: cause}))
	}
	for got, want := range map[survey.Receipt]survey.Receipt{
		send(socket, record.Manual):        {Refusal: "it is being stopped"},
		send(socket, record.ManualStop):    {Cause: record.ManualStop},
		send(ipc.NewName(), record.Manual): {Refusal: "its guard does not answer: connection refused"},
	} {
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAnotherBuildsRefusalIsPassedOn(t *testing.T) {
	want := survey.Receipt{Refusal: "it is being stopped"}
	lines := linesOf(t, answer{Node: survey.Node{Name: "n1", Receipt: &want}})
	script := "#!/bin/sh\ncat <<END\n" + strings.ReplaceAll(strings.Join(lines, ""), token, "$2") + "END\n"
	guardDir := t.TempDir()
	guard := filepath.Join(guardDir, runtime.GOARCH, "xguard")
	if err := os.Mkdir(filepath.Dir(guard), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(guard, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	got := orderThrough(guardDir, record.Manual, "", os.Environ())
	if got != want {
		t.Errorf("got %+v", got)
	}
}
