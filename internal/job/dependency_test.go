package job

import "testing"

func TestDependencyIsSpeltAsItIsGiven(t *testing.T) {
	for shown, want := range map[string]string{
		"afterok:20_*(failed),afterok:21_3(unfulfilled),singleton(unfulfilled)": "afterok:20:21_3,singleton",
		"afterok:20(unfulfilled)?after:21+10(unfulfilled)":                      "afterok:20?after:21+10",
		"AfterOK:1:2,afterany:3":                                                "afterok:1:2,afterany:3",
		"20":                                                                    "afterany:20",
		"":                                                                      "",
	} {
		if got := ParseDependency(shown).String(); got != want {
			t.Errorf("%s: got %s", shown, got)
		}
	}
}
