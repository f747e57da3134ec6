package policy

import (
	"bytes"
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// The limits on regular expressions, which every submission compiles. One of ten characters can take megabytes.
const (
	maxExpressionLength = 10_000
	maxExpressionsSize  = 100_000
)

var (
	errLongExpression  = errors.New("a regular expression may have 10,000 characters at most: shorten it")
	errManyExpressions = errors.New("the regular expressions of a policy may have 100,000 characters in all, " +
		"where x{50} counts as 50: remove some, or write x+")
)

// expression is the value of the key script.
type expression struct {
	compiled *regexp.Regexp
	tree     *syntax.Regexp
}

// expressionBudget counts the size of a policy's regular expressions so far.
type expressionBudget struct{ spent int }

func (b *expressionBudget) isOverspent() bool { return b.spent > maxExpressionsSize }

// compile refuses an expression before that takes the memory.
func (b *expressionBudget) compile(text string) (*expression, error) {
	if utf8.RuneCountInString(text) > maxExpressionLength {
		return nil, errLongExpression
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	b.spent += sizeOf(tree)
	if b.isOverspent() {
		return nil, errManyExpressions
	}
	compiled, err := regexp.Compile(text)
	return &expression{compiled, tree}, err
}

// sizeOf counts the characters of an expression with its repeats written out, and a class as its ranges.
func sizeOf(tree *syntax.Regexp) int {
	size := len(tree.Rune)
	if tree.Op == syntax.OpCharClass {
		size /= 2
	}
	for _, part := range tree.Sub {
		size += sizeOf(part)
	}
	switch tree.Op {
	case syntax.OpConcat:
		return size
	case syntax.OpRepeat:
		return size * max(tree.Min, tree.Max, 1)
	case syntax.OpLiteral, syntax.OpCharClass:
		return max(size, 1)
	default:
		return size + 1
	}
}

// isIn first rules out a script that lacks the words which a match needs. The regexp engine alone takes
// a tenth of a second for each megabyte and rule.
func (e *expression) isIn(script []byte) bool {
	return mayMatch(e.tree, script) && e.compiled.Match(script)
}

func mayMatch(tree *syntax.Regexp, script []byte) bool {
	switch tree.Op {
	case syntax.OpLiteral:
		return tree.Flags&syntax.FoldCase != 0 || slices.Contains(tree.Rune, utf8.RuneError) ||
			bytes.Contains(script, []byte(string(tree.Rune)))
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return !mayMatch(sub, script) })
	case syntax.OpAlternate:
		return slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return mayMatch(sub, script) })
	default:
		return true
	}
}
