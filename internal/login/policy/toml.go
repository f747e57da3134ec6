package policy

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
)

// maxDepth is the number of parts in the longest valid name. One more shows that a name is wrong,
// and keeping them all would take quadratic memory.
const maxDepth = 3

// key is one part of a dotted name, in lower case.
type key struct {
	name   string
	offset int
}

// entry is a value with its whole name, however the file nests its tables. The entry that opens
// an element of an array of tables has the kind ArrayTable.
type entry struct {
	path   []key
	kind   unstable.Kind
	text   string
	items  []entry // of an array
	offset int
}

// document is a TOML file, flattened. The decoder of go-toml would lose the positions of values.
type document struct {
	path    string
	data    []byte
	lines   []int // the offset of each
	entries []entry
}

func readDocument(f File) (*document, error) {
	d := &document{path: f.Path, data: bytes.TrimPrefix(f.Data, []byte("\ufeff"))}
	offset := 0
	for line := range bytes.Lines(d.data) {
		d.lines, offset = append(d.lines, offset), offset+len(line)
	}
	isUTF16 := bytes.HasPrefix(d.data, []byte{0xff, 0xfe}) || bytes.HasPrefix(d.data, []byte{0xfe, 0xff})
	if isUTF16 || bytes.IndexByte(d.data, 0) >= 0 {
		return nil, fmt.Errorf("%s: the file is in UTF-16, or not text: save it as UTF-8", d.at(0))
	}
	var (
		parser unstable.Parser
		table  []key
	)
	for parser.Reset(d.data); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			d.flatten(slices.Concat(table, keys(node)), node.Value())
			continue
		}
		table = keys(node)
		d.entries = append(d.entries, entry{path: table, kind: node.Kind, offset: table[0].offset})
	}
	if fault, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		// The highlight is a part of data, so its capacity tells where it starts.
		offset := min(max(cap(d.data)-cap(fault.Highlight), 0), len(d.data))
		return d, fmt.Errorf("%s: %s", d.at(offset), d.explain(fault.Message, offset))
	}
	return d, parser.Error()
}

func keys(node *unstable.Node) []key {
	var path []key
	for it := node.Key(); it.Next() && len(path) <= maxDepth; {
		path = append(path, key{strings.ToLower(string(it.Node().Data)), int(it.Node().Raw.Offset)})
	}
	return path
}

func (d *document) flatten(path []key, node *unstable.Node) {
	e := entry{path: path, kind: node.Kind, text: string(node.Data), offset: path[len(path)-1].offset}
	if node.Raw.Length > 0 {
		e.offset = int(node.Raw.Offset)
	}
	switch {
	case node.Kind == unstable.InlineTable:
		e.kind = unstable.Table
		d.entries = append(d.entries, e)
		if len(path) <= maxDepth {
			d.flattenTable(path, node)
		}
	case len(path) == 1 && startsWithTable(node):
		e.kind = unstable.ArrayTable
		for it := node.Children(); it.Next(); {
			if it.Node().Kind != unstable.InlineTable {
				d.flatten(path, it.Node())
				continue
			}
			d.entries = append(d.entries, e)
			d.flattenTable(path, it.Node())
		}
	default:
		for it := node.Children(); it.Next(); {
			e.items = append(e.items, entry{kind: it.Node().Kind, text: string(it.Node().Data)})
		}
		d.entries = append(d.entries, e)
	}
}

func startsWithTable(array *unstable.Node) bool {
	return array.Kind == unstable.Array && array.Child() != nil && array.Child().Kind == unstable.InlineTable
}

func (d *document) flattenTable(path []key, table *unstable.Node) {
	for it := table.Children(); it.Next(); {
		d.flatten(slices.Concat(path, keys(it.Node())), it.Node().Value())
	}
}

// at spells an offset as file:line:column.
func (d *document) at(offset int) string {
	line := max(sort.SearchInts(d.lines, offset+1), 1)
	column := 1
	if len(d.lines) > 0 {
		column += utf8.RuneCount(d.data[d.lines[line-1]:offset])
	}
	return fmt.Sprintf("%s:%d:%d", d.path, line, column)
}

// explain names the likely cause of a syntax error, which the parser's own words seldom do.
func (d *document) explain(message string, offset int) string {
	r, size := utf8.DecodeRune(d.data[offset:])
	before := bytes.TrimRight(d.data[:offset], " \t")
	switch {
	case r == utf8.RuneError && size == 1:
		return "this is not UTF-8: save the file as UTF-8"
	case strings.ContainsRune("“”‘’", r):
		return `TOML has no curly quotes: write " or '`
	case r == '\u00a0':
		return "this is a no-break space: write a plain one"
	case r == '\r':
		return "a line ends in a lone carriage return: save the file with Unix or Windows line ends"
	case strings.Contains(message, "nested"):
		return "this is nested too deeply: a value is text, or a flat list"
	case strings.Contains(message, "escape"):
		return message + ": write a regular expression in 'single quotes'"
	case bytes.HasSuffix(before, []byte("=")):
		return message + `: write text in quotes, as in on-oom = "warn"`
	}
	return "this is not TOML: " + message
}
