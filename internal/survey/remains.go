package survey

// The purposes of the visits that see to what an attempt leaves. Each answers with a group for every kind of
// process that is left.
const (
	// Tasks looks for the tasks of ordinary steps, and AllTasks for those of daemon steps too.
	Tasks    Purpose = "tasks"
	AllTasks Purpose = "all-tasks"
	// Vacate kills all of the job's processes.
	Vacate Purpose = "vacate"
)

// Occupied names the nodes on which any process was found.
func (s Survey) Occupied() (names []string) {
	for _, node := range s {
		if len(node.Groups) > 0 {
			names = append(names, node.Name)
		}
	}
	return names
}
