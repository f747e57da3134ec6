package slurm

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"xbatch/internal/job"
)

// ReadSite reads this machine's copy of Slurm's configuration, which costs the controller nothing.
// What it cannot read has Slurm's default.
func ReadSite(env job.Env, slurmDir string) job.Site {
	conf := Fields{"killwait": "30"}
	path := findConf(env, slurmDir)
	if path != "" {
		conf.read(path, 0)
		conf.read(filepath.Join(filepath.Dir(path), "cgroup.conf"), 0)
	}
	tracksGroups := strings.HasSuffix(conf["proctracktype"], "pgid")
	tracksParents := strings.HasSuffix(conf["proctracktype"], "linuxproc")
	return job.Site{
		KillWait:        time.Duration(conf.Int("killwait")) * time.Second,
		TracksGroups:    tracksGroups,
		SignalsAll:      tracksGroups || tracksParents || conf.Has("signalchildrenprocesses", "yes"),
		TestExec:        conf.Has("launchparameters", "test_exec"),
		KillsStep:       conf.Has("taskpluginparam", "OOMKillStep"),
		MPI:             conf["mpidefault"],
		PollsMemory:     conf.Has("jobacctgatherparams", "OverMemoryKill"),
		CountsAddresses: conf.Int("vsizefactor") > 0 && conf.Has("jobacctgatherparams", "OverMemoryKill"),
		AppendsLogs:     conf.Int("jobfileappend") > 0 || conf.Has("jobfileappend", "yes"),
		HidesNodes:      conf.Has("privatedata", "nodes"),
		FiltersOptions:  conf["clifilterplugins"] != "",
	}
}

// IsConfigured reports whether this machine has a slurm.conf. Without one, Slurm's commands look
// for a controller through DNS.
func IsConfigured(env job.Env) bool {
	return findConf(env, "") != "" || env.Get("SLURM_CONF_SERVER") != ""
}

func findConf(env job.Env, slurmDir string) string {
	for _, path := range []string{
		env.Get("SLURM_CONF"), "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf",
		filepath.Join(slurmDir, "../etc/slurm.conf"), "/etc/slurm-llnl/slurm.conf",
	} {
		_, err := os.Stat(path)
		if err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

var wanted = []string{
	"include", "killwait", "proctracktype", "signalchildrenprocesses", "launchparameters", "taskpluginparam",
	"clifilterplugins", "mpidefault", "vsizefactor", "jobacctgatherparams", "jobfileappend", "privatedata",
}

func (f Fields) read(path string, depth int) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<24)
	for lines.Scan() {
		line, _, _ := bytes.Cut(bytes.TrimSpace(lines.Bytes()), []byte("#"))
		end := bytes.IndexAny(line, "= \t")
		i := slices.IndexFunc(wanted, func(key string) bool {
			return end == len(key) && bytes.EqualFold(line[:end], []byte(key))
		})
		if i < 0 {
			continue
		}
		value := string(bytes.Trim(line[end:], "=\" \t"))
		switch {
		case wanted[i] != "include":
			f[wanted[i]] = value
		case depth < 8 && filepath.IsAbs(value):
			f.read(value, depth+1)
		case depth < 8:
			f.read(filepath.Join(filepath.Dir(path), value), depth+1)
		}
	}
}
