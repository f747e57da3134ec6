package record

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxCommandLine bounds the packed form, of which each task that fails stores a copy.
const maxCommandLine = 256 << 10

// CommandLine is how a job was submitted. It holds no value from the environment.
type CommandLine struct {
	Dir  Word   `json:"dir"`
	Args []Word `json:"args"`
	// IsTooLong means that Args have been left out.
	IsTooLong bool `json:"too_long,omitempty"`
	// Script is a digest of its text.
	Script string `json:"script"`
	// Array is the job's --array, from wherever that came, and Whole that of the array which it runs a part of again.
	Array string `json:"array,omitempty"`
	Whole string `json:"whole,omitempty"`
	// Log is the pattern of the job's standard error, as a whole path.
	Log Word `json:"log,omitempty"`
	// Checks has a checksum for each variable that the job depends on. It is too short to reveal a value.
	Checks map[string]uint16 `json:"checks,omitempty"`
}

// Word is any bytes. JSON holds only UTF-8, so others are stored as a Go string.
type Word string

// MarshalText spells the word for JSON.
func (w Word) MarshalText() ([]byte, error) {
	if utf8.ValidString(string(w)) && !strings.HasPrefix(string(w), `"`) {
		return []byte(w), nil
	}
	return []byte(strconv.Quote(string(w))), nil
}

// UnmarshalText is the inverse of MarshalText.
func (w *Word) UnmarshalText(data []byte) (err error) {
	text := string(data)
	if strings.HasPrefix(text, `"`) {
		text, err = strconv.Unquote(text)
	}
	*w = Word(text)
	return err
}

// Words converts strings.
func Words(all []string) (words []Word) {
	for _, text := range all {
		words = append(words, Word(text))
	}
	return words
}

// Strings is the inverse of Words.
func Strings(words []Word) (all []string) {
	for _, word := range words {
		all = append(all, string(word))
	}
	return all
}

// Pack spells it as one word for a generated script, in which a site's plugins then find nothing of it.
func (c CommandLine) Pack() string {
	data, _ := json.Marshal(c) // none of its types can fail
	if len(data) > maxCommandLine && !c.IsTooLong {
		c.Args, c.IsTooLong = nil, true
		return c.Pack()
	}
	return base64.RawURLEncoding.EncodeToString(data)
}

// UnpackCommandLine is the inverse of Pack. It gives nil for anything else.
func UnpackCommandLine(word string) *CommandLine {
	var c CommandLine
	data, err := base64.RawURLEncoding.DecodeString(word)
	if err != nil || json.Unmarshal(data, &c) != nil {
		return nil
	}
	return &c
}
