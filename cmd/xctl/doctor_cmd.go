package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/login/install"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
	"xbatch/internal/ui"
	"xbatch/internal/xctl/doctor"
)

type doctorCmd struct {
	Trial   bool     `name:"run" help:"Also submit a tiny job, to prove that compute nodes can run the guard."`
	Options []string `arg:"" optional:"" passthrough:"all" help:"Slurm's options for that job."`
}

func (c doctorCmd) Run(env job.Env) error {
	if len(c.Options) > 0 && c.Options[0] == "--" {
		c.Options = c.Options[1:]
	}
	if len(c.Options) > 0 && !c.Trial {
		return errors.New("these options are for the trial job: add --run")
	}
	// This comes first, since the controller may be away on the night when it matters.
	offFile := cli.OffFile()
	fmt.Print(doctor.OffSwitch(string(cli.OffSwitch()), offFile))
	client := newClient(env)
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
	report(examinePolicy(env, partitions))
	// A fault in the policy has been reported above.
	d, _ := cli.Decide(cli.Submitter(env), cli.Layers{}, env)
	if d.ReportTo != "" && d.ReportTo != settings.Syslog {
		info, err := os.Stat(d.ReportTo)
		report(doctor.DropBox(d.ReportTo, info, err))
	}
	where, err := cli.Locate(env, "")
	report(finding("guard", where.GuardDir, err), doctor.Gate(install.Gates()))
	switch {
	case c.Trial && offFile != "":
		report(doctor.Finding{Feature: "compute nodes", Verdict: doctor.Off, Detail: "no job can try the guard now"})
	case c.Trial:
		report(c.trial(where.GuardDir))
	}
	if broken {
		return errFound
	}
	return nil
}

func examinePolicy(env job.Env, partitions []slurm.Fields) doctor.Finding {
	var names []string
	for _, partition := range partitions {
		names = append(names, partition["PartitionName"])
	}
	p, err := cli.LoadPolicy(env)
	unknown := p.CheckPartitions(names)
	err = errors.Join(err, p.Check(), cli.CheckSharedPolicy(env))
	if err != nil || unknown == nil {
		return finding("policy", "every file is valid", err)
	}
	f := finding("policy", "", unknown)
	f.Verdict, f.Detail = doctor.Limited, "it names partitions that this cluster does not have" // it may serve several
	return f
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
	self, _ := os.Executable() // the error shows below
	args := append([]string{"--wait", "--quiet", "--x-guard=on", "--x-shell-traps"}, c.Options...)
	cmd := exec.Command(filepath.Join(filepath.Dir(self), "xbatch"), args...) // the queue may be long
	cmd.Stdin, cmd.Stderr = strings.NewReader(doctor.TrialScript), os.Stderr
	err := cmd.Run()
	_, ran := errors.AsType[*exec.ExitError](err)
	if err != nil && !ran {
		return finding("compute nodes", "", err)
	}
	return doctor.Trial(cmd.ProcessState.ExitCode(), guardDir)
}
