package shell

import "bytes"

// LooksForFiles reports whether a script has a test such as [ -e FILE ], by which it may skip finished work.
func LooksForFiles(script []byte) bool {
	for _, test := range []string{" -e ", " -f ", " -s ", " -r ", " -nt ", " -ot "} {
		for before, rest, found := bytes.Cut(script, []byte(test)); found; {
			line := before[bytes.LastIndexByte(before, '\n')+1:]
			if bytes.Contains(line, []byte("[")) || bytes.Contains(line, []byte("test")) {
				return true
			}
			before, rest, found = bytes.Cut(rest, []byte(test))
		}
	}
	return false
}
