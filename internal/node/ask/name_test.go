package ask

import "testing"

func TestFillName(t *testing.T) {
	for input, want := range map[string]string{
		"&control\n calculation='md', PREFIX = \"si 2\", outdir='.'\n/": "si 2.EXIT",
		"! prefix = 'old'\r\n prefix='new'\r\n":                         "new.EXIT",
		"# prefix old\n&GLOBAL\n  PREFIX_NAME water\n":                  "water.EXIT",
		"no_prefix = 'x'": "pwscf.EXIT",
	} {
		if got := fillName("{prefix*:pwscf}.EXIT", func() string { return input }); got != want {
			t.Errorf("%q: got %q", input, got)
		}
	}
}

func TestAStopFileGoesIntoTheRunsOwnDirectory(t *testing.T) {
	for input, want := range map[string]string{"outdir='/scratch/a', prefix='si'": "/scratch/a/si.EXIT", "outdir = './tmp/'": "./tmp//pwscf.EXIT", "": "./pwscf.EXIT"} {
		if got := fillName("{outdir:.}/{prefix:pwscf}.EXIT", func() string { return input }); got != want {
			t.Errorf("%q: got %q", input, got)
		}
	}
}
