package check

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"xbatch/internal/login/outline"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/rewrite"
)

// Resume finds the programs in a script that would start again from nothing after a checkpoint.
func Resume(file string, r rewrite.Request, s settings.Settings) []Finding {
	l := linter{file: file, request: r}
	if !s.Checkpoints() {
		return nil
	}
	program := outline.Parse(r.Script)
	if program == nil {
		return nil
	}
	resumed, missing := map[string]bool{}, map[*syntax.CallExpr]settings.Recipe{}
	syntax.Walk(program, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			words, complete := wordsOf(call)
			recipe, args, known := recipeIn(words, s)
			if known && recipe.Resumes(args) {
				resumed[recipe.Name] = true
			} else if known && (complete || recipe.Redo.Match(args...)) {
				missing[call] = recipe
			}
		}
		return true
	})
	for call, recipe := range missing {
		if !resumed[recipe.Name] { // otherwise this may be the branch for a first run
			l.add(int(call.Pos().Line()), int(call.Pos().Col()), "after a checkpoint, "+recipe.Warning())
		}
	}
	slices.SortFunc(l.findings, func(a, b Finding) int { return a.Line - b.Line })
	return l.findings
}

// wordsOf spells a command. It is complete unless a variable of the user's may add arguments.
func wordsOf(call *syntax.CallExpr) (words []string, complete bool) {
	complete = true
	for _, word := range call.Args {
		var text strings.Builder
		syntax.Walk(word, func(node syntax.Node) bool {
			switch part := node.(type) {
			case *syntax.Lit:
				text.WriteString(part.Value)
			case *syntax.SglQuoted:
				text.WriteString(part.Value)
			case *syntax.ParamExp:
				complete = complete && isSetBySite(part)
			case *syntax.CmdSubst:
				complete = false
			}
			return true
		})
		words = append(words, text.String())
	}
	return words, complete
}

// isSetBySite reports whether a variable is Slurm's or OpenMP's, which hold no option of a program.
func isSetBySite(variable *syntax.ParamExp) bool {
	name := nameOf(variable)
	return strings.HasPrefix(name, "SLURM_") || strings.HasPrefix(name, "OMP_")
}

// recipeIn finds a program with a recipe, at the start of a command or behind what launches it.
func recipeIn(words []string, s settings.Settings) (recipe settings.Recipe, args []string, known bool) {
	for i := range words {
		recipe, known = s.Programs.Find(func(process shell.Patterns) bool {
			return process.Match(path.Base(words[i]), shell.CommandLine(words[i:]))
		})
		launchers := slices.Concat(s.Launchers, s.MPILaunchers, []string{"srun", "xrun", "exec"})
		if known || !launchers.Match(path.Base(words[0])) {
			return recipe, words[i+1:], known
		}
	}
	return recipe, nil, false
}
