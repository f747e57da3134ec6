package settings

import (
	"errors"
	"fmt"
	"regexp/syntax"
)

// expression is a regular expression. It is kept as text, so that only who matches with it compiles it.
type expression struct{ to *string }

func (e expression) Set(text string) error {
	if text == "" { // every guard reads the plan, and most have none
		*e.to = ""
		return nil
	}
	_, err := syntax.Parse(text, syntax.Perl)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("%q is not a regular expression: %s in %q; the syntax is RE2's, which is much like grep -E's",
			text, fault.Code, fault.Expr)
	}
	return Text(e.to, "").Set(text)
}

func (e expression) String() string { return *e.to }
func (expression) Syntax() string   { return "REGEX" }
