package ask

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/shell"
)

// input is a file in which a program may find the name of its run.
type input struct {
	name, text string
}

// field is a part of a stop file's name that the program takes from its input.
type field struct {
	// section is "" if the key may stand anywhere.
	section  string
	key      string
	fallback string
}

// parseField reads [SECTION/]KEY[:$VARIABLE]:DEFAULT.
func parseField(text string, env job.Env) field {
	var f field
	f.key, f.fallback, _ = strings.Cut(text, ":")
	section, key, ok := strings.Cut(f.key, "/")
	if ok {
		f.section, f.key = section, key
	}
	if rest, ok := strings.CutPrefix(f.fallback, "$"); ok {
		variable, otherwise, _ := strings.Cut(rest, ":")
		f.fallback = cmp.Or(env.Get(variable), otherwise)
	}
	return f
}

// valueIn returns the one value that the inputs give. The default counts only once an input was read.
func (f field) valueIn(inputs iter.Seq[input]) (string, error) {
	var values []string
	hasInput := false
	for in := range inputs {
		s := search{field: f, file: in.name}
		if err := s.run(in.text); err != nil {
			return "", err
		}
		hasInput = hasInput || s.entered
		values = append(values, s.values...)
	}
	values = slices.Compact(values)
	const places = "as an argument or as its standard input"
	switch {
	case !hasInput && f.section != "":
		return "", fmt.Errorf("none of the files that it has %s has &%s", places, f.section)
	case !hasInput:
		return "", fmt.Errorf("it has no file %s, so %s is unknown", places, f.key)
	case len(values) == 0:
		return f.fallback, nil
	case len(values) > 1:
		return "", fmt.Errorf("its input gives %s as both %q and %q", f.key, values[0], values[1])
	}
	return values[0], nil
}

// search looks for a field in one file.
type search struct {
	field
	file string

	// entered means that the file has the field's section. depth counts that and those open inside it.
	entered bool
	depth   int
	// conditional means that it is between CP2K's @IF and @ENDIF.
	conditional bool
	// includeLine is that of an @INCLUDE in the section, and keyLine that of a key whose value comes next.
	includeLine, keyLine int
	values               []string
}

func (s *search) run(text string) error {
	s.entered = s.section == ""
	for w := range wordsOf(text) {
		if err := s.take(w); err != nil {
			return err
		}
	}
	switch {
	case s.keyLine != 0:
		return s.fault(s.keyLine, "has no value")
	case s.includeLine != 0 && len(s.values) == 0:
		return s.fault(s.includeLine, "may be in the file of this @INCLUDE")
	}
	return nil
}

func (s *search) take(w word) error {
	if s.keyLine != 0 {
		return s.takeValue(w)
	}
	keyword := w.keyword()
	opens := keyword == "&"+s.section && !s.entered // a program reads only the first
	inside := s.section == "" || s.depth > 0
	if w.quote != 0 && !w.isAssigned() && s.section == "" { // as in JSON
		keyword = strings.ToLower(w.text)
	}
	isKey := inside && keyword != "" && shell.Patterns{s.key}.Match(keyword)
	switch {
	case keyword == "@if" || keyword == "@endif":
		s.conditional = keyword == "@if"
	case s.conditional && (opens || isKey):
		return s.fault(w.line, "depends on an @IF")
	case opens:
		s.entered, s.depth = true, 1
	case !inside:
	case isKey:
		s.keyLine = w.line
	case keyword == "@include":
		s.includeLine = w.line
	case keyword == "/" || keyword == "&end":
		s.depth--
	case strings.HasPrefix(keyword, "&"):
		s.depth++
	}
	return nil
}

func (s *search) takeValue(w word) error {
	value := w.value()
	follows := w.isAssigned() || w.line == s.keyLine && len(w.separator) <= 1
	switch {
	case !follows || value == "":
		return s.fault(s.keyLine, "has no value")
	case w.unclosed:
		return s.fault(s.keyLine, "has a quote that does not end on its line")
	case !s.isLiteral(w):
		return s.fault(s.keyLine, fmt.Sprintf("is %q, which the program may not take as it stands", value))
	}
	s.values = append(s.values, value)
	s.keyLine = 0
	return nil
}

// isLiteral reports whether a value is sure to reach the name unchanged.
func (s *search) isLiteral(w word) bool {
	value := w.value()
	switch {
	case strings.Contains(value, "$"): // a variable
		return false
	case w.quote == 0: // the line may be continued
		return !strings.Contains(value, `\`)
	case s.section != "" && w.separator != "=": // CP2K keeps single quotes, and replaces blanks
		return w.quote == '"' && !strings.Contains(value, " ")
	}
	return !strings.HasPrefix(value, " ") // Quantum ESPRESSO drops that from some values only
}

func (s *search) fault(line int, text string) error {
	return fmt.Errorf("%s:%d: %s %s", s.file, line, s.key, text)
}
