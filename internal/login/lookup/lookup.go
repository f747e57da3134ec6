// Package lookup finds out what Slurm will fill in for a job, and remembers that for a while.
package lookup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/login/install"
	"xbatch/internal/slurm"
)

const (
	// keepTime is how long an answer serves. A failure serves too, so that a loop of submissions
	// does not wait for a database that is down again and again.
	keepTime    = time.Hour
	failureTime = time.Minute
	patience    = 5 * time.Second
)

// Cluster is the one that a user's commands talk to, and through which they reach others. It implements
// policy.Defaults.
type Cluster struct {
	env     job.Env
	user    string
	answers map[question]string
}

// question has the cluster that --clusters names, or "" for this one.
type question struct{ topic, cluster string }

// New returns the cluster of a process with env.
func New(env job.Env, user string) *Cluster { return &Cluster{env, user, map[question]string{}} }

// Cluster returns the cluster's name.
func (c *Cluster) Cluster() string {
	return c.remember(question{topic: "cluster"}, func(client slurm.Client) (string, error) {
		config, err := client.Config()
		return config["ClusterName"], err
	})
}

// partitions has a row of name, whether it is the default, and the time that a job gets.
func (c *Cluster) partitions(cluster string) [][]string {
	return slurm.Rows(c.remember(question{"partitions", cluster}, func(client slurm.Client) (text string, err error) {
		all, err := client.On(cluster).Show("partition")
		for _, p := range all {
			limit := cmp.Or(strings.TrimPrefix(p["DefaultTime"], "NONE"), p["MaxTime"])
			text += p["PartitionName"] + "|" + p["Default"] + "|" + limit + "\n"
		}
		return text, err
	}), 3)
}

// Partition returns the default one.
func (c *Cluster) Partition(cluster string) string {
	for _, row := range c.partitions(cluster) {
		if row[1] == "YES" {
			return row[0]
		}
	}
	return ""
}

// TimeLimit returns that of a job which requests none.
func (c *Cluster) TimeLimit(cluster, partition string) string {
	for _, row := range c.partitions(cluster) {
		if row[0] == partition {
			return row[2]
		}
	}
	return ""
}

// associations has a row of default account, account, partition, default QOS and allowed QOS.
func (c *Cluster) associations(cluster string) [][]string {
	return slurm.Rows(c.remember(question{"associations", cluster}, func(client slurm.Client) (string, error) {
		if cluster == "" {
			cluster = c.Cluster()
		}
		return client.Run("sacctmgr", "--noheader", "--parsable2", "show", "user", "withassoc",
			"where", "name="+c.user, "cluster="+cluster,
			"format=DefaultAccount,Account,Partition,DefaultQOS,QOS")
	}), 5)
}

// Account returns the user's default one.
func (c *Cluster) Account(cluster string) string {
	all := c.associations(cluster)
	if len(all) > 0 {
		return all[0][0]
	}
	return ""
}

// QOS returns that of a job which names none. An association with the partition comes first.
func (c *Cluster) QOS(cluster, account, partition string) (qos string) {
	for _, row := range c.associations(cluster) {
		if !strings.EqualFold(row[1], account) || row[2] != partition && (row[2] != "" || qos != "") {
			continue
		}
		qos = row[3]
		if qos == "" && !strings.Contains(row[4], ",") {
			qos = row[4]
		}
		qos = cmp.Or(qos, "normal")
	}
	return qos
}

// Groups runs id, which knows those of LDAP too.
func (c *Cluster) Groups() []string {
	return strings.Fields(c.remember(question{topic: "groups"}, func(slurm.Client) (string, error) {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		out, err := exec.CommandContext(ctx, "id", "-Gn").Output()
		if len(out) > 0 { // it fails if one of them has no name
			err = nil
		}
		return string(out), err
	}))
}

// remember runs query unless the cache has its answer. When that fails, an old answer is better than none.
func (c *Cluster) remember(q question, query func(slurm.Client) (string, error)) string {
	if answer, known := c.answers[q]; known {
		return answer
	}
	file, now := c.cacheFor(q), time.Now()
	answer, saved := file.read()
	if now.Sub(saved).Abs() > keepTime {
		fresh, err := query(slurm.NewClient(c.env, "").Within(patience))
		if err == nil {
			answer, saved = fresh, now
		} else {
			saved = now.Add(failureTime - keepTime)
		}
		_ = file.write(answer, saved) // without a cache the next submission queries again
	}
	c.answers[q] = answer
	return answer
}

// cacheFor gives another file on each machine, since clusters can share a home.
func (c *Cluster) cacheFor(q question) cacheFile {
	dir := install.Cache.Dir(c.env.Get)
	if dir == "" {
		return ""
	}
	host, _ := os.Hostname() // without one, all share a file
	// Another release may be in use beside this one, and must not take our format for its own.
	const format = "2"
	cluster := []string{format, host, c.user, c.env.Get("SLURM_CONF"), c.env.Get("SLURM_CONF_SERVER"), q.cluster}
	sum := sha256.Sum256([]byte(strings.Join(cluster, "\n")))
	return cacheFile(filepath.Join(dir, fmt.Sprintf("%s.%x", q.topic, sum[:8])))
}
