package job

import (
	"strings"
	"testing"
)

// The values are those that Slurm 22.05 and 26.05 give.
func TestArrayVariables(t *testing.T) {
	for array, want := range map[string]string{
		"1,3,5":         "3 1 5 1",
		"1-10:4":        "3 1 9 4",
		"20,1-9:4":      "4 1 20 4",
		"0-3,7-11:2%2":  "7 0 11 2",
		"1-9:2,11-20:3": "9 1 20 2",
		"[1-3]":         "3 1 3 1",
		"":              "",
		"3-1":           "",
		"1-9:0":         "",
		"0-99999999999": "",
	} {
		var values []string
		for _, variable := range ArrayVariables(array) {
			_, value, _ := strings.Cut(variable, "=")
			values = append(values, value)
		}
		if got := strings.Join(values, " "); got != want {
			t.Errorf("%q gives %q, want %q", array, got, want)
		}
	}
}

func TestTasksAreSpelt(t *testing.T) {
	for address, want := range map[string]string{
		"20_7":         "20_7, task 7",
		"20_[7,3,4-5]": "20_[3-5,7], tasks 3-5,7",
		"20_5-9:2%2":   "20_[5,7,9], tasks 5,7,9",
	} {
		id, tasks := SplitAddress(address)
		if got := tasks.Address(id) + ", " + tasks.Phrase(); got != want {
			t.Errorf("%s: got %q", address, got)
		}
	}
	_, many := SplitAddress("20_1-999:2")
	if got := many.Phrase(); got != "500 tasks (1,3,5,7,9,11,13,15,...)" {
		t.Errorf("got %q", got)
	}
}
