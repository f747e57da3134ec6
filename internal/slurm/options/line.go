package options

import "slices"

// Component is one part of a command line. Only heterogeneous jobs and steps have several.
type Component struct {
	Flags Flags
	// Start is where its words begin. Those from Operand to End are the script or command and
	// its arguments.
	Start, Operand, End int
}

// Line is a whole command line, without the program's name.
type Line struct {
	Args       []string
	Components []Component // never empty
}

// ScanLine splits args into components. With an error it returns what came before the fault.
func (s Scanner) ScanLine(args []string) (Line, error) {
	line := Line{Args: args}
	for start := 0; ; {
		flags, operand, err := s.Scan(args, start)
		end := len(args)
		// After its script, sbatch drops colons instead of starting a component.
		colon := slices.Index(args[operand:], ":")
		if colon == 0 || colon > 0 && s.Command == Srun {
			end = operand + colon
		}
		line.Components = append(line.Components, Component{flags, start, operand, end})
		if err != nil || end == len(args) {
			return line, err
		}
		start = end + 1
	}
}

// Flags returns the flags of every component.
func (l Line) Flags() Flags {
	var all Flags
	for _, c := range l.Components {
		all = append(all, c.Flags...)
	}
	return all
}

// Operands returns the last component's script or command, with its arguments.
func (l Line) Operands() []string {
	return l.Args[l.Components[len(l.Components)-1].Operand:]
}

// Informs reports whether the line only tells Slurm to print something about itself.
func (l Line) Informs() bool {
	flags := l.Flags()
	return flags.Has("help", "usage", "version", "autocomplete") || flags.Value("mpi") == "list"
}
