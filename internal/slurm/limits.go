package slurm

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/slurm/options"
)

// Slurm lets a job that is past a limit of its QOS or account wait for ever. Neither an update nor
// sbatch --test-only says so beforehand, so these limits have to be read.

// limits are the records that hold a job's limits.
type limits struct {
	// qos are those of the job and of its partition. A limit that either has overrides the user's.
	qos []Fields
	// user is the user's association with the job's account, and accounts are those above it.
	user     Fields
	accounts []Fields
}

// limitKinds are the limits on resources that a job can pass all by itself.
var limitKinds = []limitKind{
	{name: "MaxTRESPJ"},
	{name: "MaxTRESPN", perNode: true},
	{name: "MaxTRESPU"},
	{name: "MaxTRESPA"},
	{name: "GrpTRES"},
	{name: "MaxTRESMinsPJ", timed: true},
	{name: "MaxTRESRunMinsPU", timed: true},
	{name: "MaxTRESRunMinsPA", timed: true},
	{name: "GrpTRESRunMins", timed: true},
	{name: "GrpTRESMins", timed: true, budget: true},
}

type limitKind struct {
	name    string
	perNode bool
	timed   bool // it limits a resource times the minutes of the time limit
	budget  bool // what has been used does not come back when jobs end
}

// limits queries the controller, since a node may be unable to reach slurmdbd.
func (c Client) limits(f, partition, config Fields) (limits, error) {
	var l limits
	if !config.Has("AccountingStorageEnforce", "limits") {
		return l, nil
	}
	names := strings.TrimSuffix(f["QOS"]+","+partition.Text("QoS"), ",")
	out, err := c.Run("scontrol", "--oneliner", "show", "assoc_mgr", "flags=qos", "qos="+names)
	l.qos = parseRecords(out, "QOS")
	for account := f["Account"]; account != "" && err == nil; {
		out, err = c.Run("scontrol", "--oneliner", "show", "assoc_mgr", "flags=assoc",
			"accounts="+account, "users="+f.user())
		account = ""
		for _, record := range parseRecords(out, "ClusterName") {
			switch {
			case record["UserName"] == "":
				l.accounts = append(l.accounts, record)
				account, _, _ = strings.Cut(record["ParentAccount"], "(")
			case record["Account"] != f["Account"]:
			case record["Partition"] == partition["PartitionName"], record["Partition"] == "" && l.user == nil:
				l.user = record
			}
		}
	}
	return l, err
}

// mostMemory returns how far the size that a job requests may grow.
func (l limits) mostMemory(size int, f, partition Fields) int {
	billed := strings.Contains(strings.ToLower(partition["TRESBillingWeights"]), "mem")
	return l.most(size, f, func(_ limitKind, resource string) bool {
		// At worst, billing grows as fast as memory.
		return resource == "mem" || resource == "billing" && billed
	})
}

// mostTime returns how far a job's time limit may grow.
func (l limits) mostTime(limit time.Duration, f Fields) time.Duration {
	minutes := int(limit / time.Minute)
	most := min(
		l.most(minutes, f, func(kind limitKind, _ string) bool { return kind.timed }),
		l.inForce(limitKind{name: "MaxWallPJ"}, "", minutes),
		l.inForce(limitKind{name: "GrpWall", budget: true}, "", minutes),
		int(job.NoLimit/time.Minute),
	)
	return time.Duration(most) * time.Minute
}

// most returns how far amount may grow, if the job's use under some limits grows with it.
func (l limits) most(amount int, f Fields, grows func(kind limitKind, resource string) bool) int {
	most := math.MaxInt
	for _, kind := range limitKinds {
		for resource, use := range resourcesOf(f) {
			if kind.perNode {
				use /= max(f.Int("NumNodes"), 1)
			}
			if kind.timed {
				use *= int(options.TimeLimit(f["TimeLimit"]) / time.Minute)
			}
			if use == 0 || !grows(kind, resource) {
				continue
			}
			allowed := l.inForce(kind, resource, use)
			if allowed < math.MaxInt/max(amount, 1) {
				most = min(most, amount*allowed/use)
			}
		}
	}
	return most
}

// inForce returns the limit that holds for a job which is running with that use, or MaxInt.
func (l limits) inForce(kind limitKind, resource string, use int) int {
	values := kind.valuesIn(l.qos, resource)
	if len(values) == 0 {
		records := []Fields{l.user}
		if strings.HasPrefix(kind.name, "Grp") { // the user inherits the others, or has better ones
			records = append(records, l.accounts...)
		}
		return slices.Min(append(kind.valuesIn(records, resource), math.MaxInt))
	}
	// scontrol does not show which QOS overrides the other, but the job is not past the one that does.
	slices.Sort(values)
	if values[0] < use && !kind.budget {
		return slices.Max(values)
	}
	return values[0]
}

// valuesIn returns the limits of this kind that the records have. One is written as 90 or 90(12.5), with
// what is used of it, and as N if there is none. Those on resources are lists, such as cpu=N(4),mem=90(12).
func (k limitKind) valuesIn(records []Fields, resource string) (values []int) {
	for _, record := range records {
		text := record[k.name]
		if resource != "" {
			_, text, _ = strings.Cut(","+text, ","+resource+"=")
			text, _, _ = strings.Cut(text, ",")
		}
		limitText, usedText, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
		limit, err := strconv.Atoi(limitText)
		if err != nil {
			continue
		}
		if k.budget {
			used, _ := strconv.ParseFloat(usedText, 64) // what is hidden is 0
			limit = max(limit-int(math.Ceil(used)), 0)
		}
		values = append(values, limit)
	}
	return values
}
