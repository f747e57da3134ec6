package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"xbatch/internal/cli"
	"xbatch/internal/doctor"
	"xbatch/internal/proc"
	"xbatch/internal/slurm"
	"xbatch/internal/ui"
)

type doctorCmd struct {
	Trial   bool     `name:"run" help:"Also submit a tiny job, to prove that compute nodes can run the guard."`
	Options []string `arg:"" optional:"" help:"Options for that job, after --."`
}

func (c doctorCmd) Run(env proc.Env) error {
	if len(c.Options) > 0 && !c.Trial {
		return errors.New("these options are for the trial job: add --run")
	}
	client := slurm.NewClient(env, "").Within(20 * time.Second)
	config, err := client.Config()
	if err != nil {
		return fmt.Errorf("cannot read Slurm's configuration: %w", err)
	}
	partitions, _ := client.Show("partition") // a cluster may have none
	broken := false
	report := func(findings ...doctor.Finding) {
		for _, f := range findings {
			broken = broken || f.Verdict == doctor.Broken
			fmt.Print(f)
		}
	}
	report(doctor.Examine(config, partitions)...)
	report(finding("policy", "every file is valid", cli.CheckPolicy(env)))
	install, err := cli.Locate(env, "")
	report(finding("guard", install.GuardDir, err))
	if c.Trial {
		report(c.trial(install.GuardDir))
	}
	if broken {
		return errFound
	}
	return nil
}

func finding(feature, detail string, err error) doctor.Finding {
	if err == nil {
		return doctor.Finding{Feature: feature, Verdict: doctor.Works, Detail: detail}
	}
	f := doctor.Finding{Feature: feature, Verdict: doctor.Broken, Detail: "it cannot be used"}
	for _, fault := range ui.Faults(err) {
		f.Fixes = append(f.Fixes, fault.Error())
	}
	return f
}

func (c doctorCmd) trial(guardDir string) doctor.Finding {
	say.Note("waiting for the trial job")
	self, _ := os.Executable()                                                                                                               // the error shows below
	cmd := exec.Command(filepath.Join(filepath.Dir(self), "xbatch"), append([]string{"--wait", "--quiet", "--x-guard=on"}, c.Options...)...) // the queue may be long
	cmd.Stdin, cmd.Stderr = strings.NewReader(doctor.TrialScript), os.Stderr
	err := cmd.Run()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return finding("compute nodes", "", err)
	}
	return doctor.Trial(cmd.ProcessState.ExitCode(), guardDir)
}
