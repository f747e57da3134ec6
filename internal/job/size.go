package job

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Megabytes is an amount of memory in Slurm's unit, the mebibyte.
type Megabytes int64

// Set reads a size as --mem does: megabytes, unless K, G or T follows.
func (m *Megabytes) Set(text string) error {
	word := strings.ToUpper(strings.Join(strings.Fields(text), ""))
	if word == "NONE" {
		*m = 0
		return nil
	}
	number := strings.TrimRight(word, "KMGTIB")
	unit := strings.TrimSuffix(strings.TrimSuffix(word[len(number):], "B"), "I")
	scale := map[string]float64{"K": 1.0 / 1024, "M": 1, "G": 1 << 10, "T": 1 << 20}[unit]
	if number == word {
		scale = 1
	}
	n, err := strconv.ParseFloat(number, 64)
	size := math.Ceil(n * scale)
	if err == nil && size > 0 && size < 1<<40 {
		*m = Megabytes(size)
		return nil
	}
	return fmt.Errorf("%q is not an amount of memory: write it like 800M or 64G", text)
}

func (m Megabytes) String() string {
	switch {
	case m == 0:
		return "none"
	case m%1024 == 0:
		return fmt.Sprintf("%dG", m/1024)
	}
	return fmt.Sprintf("%dM", int64(m))
}

// Syntax is how a setting of this kind is written.
func (Megabytes) Syntax() string { return "SIZE" }
