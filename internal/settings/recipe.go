package settings

import (
	"encoding/json"
	"slices"
	"strings"
	"syscall"

	"xbatch/internal/shell"
)

// Recipe says how one program is asked to save. A [[program]] table of a policy gives it.
type Recipe struct {
	Name    string         `json:"name"`
	Process shell.Patterns `json:"process,omitempty"`

	// One of these three says how to ask. File is made in the program's directory, holding Text.
	Signal syscall.Signal `json:"signal,omitempty"`
	File   string         `json:"file,omitempty"`
	Text   string         `json:"text,omitempty"`
	// Periodic means that it saves by itself at intervals, so that TERM loses little.
	Periodic bool `json:"periodic,omitempty"`

	// SavedStatus is what it exits with after a save, besides 0.
	SavedStatus int `json:"saved-status,omitempty"`
	// Without an argument that matches Resume, or with one that matches Redo, it starts from nothing.
	Resume shell.Patterns `json:"resume,omitempty"`
	Redo   shell.Patterns `json:"redo,omitempty"`
	Advice string         `json:"advice,omitempty"`
}

// Resumes reports whether the program, as far as its arguments show, goes on from where it saved.
func (r Recipe) Resumes(args []string) bool {
	return (len(r.Resume) == 0 || r.Resume.Match(args...)) && !r.Redo.Match(args...)
}

// Warning says what follows if it does not.
func (r Recipe) Warning() string {
	return strings.TrimSuffix(r.Name+" would start again from nothing: "+r.Advice, ": ")
}

// Recipes are in the order of the policy.
type Recipes []Recipe

// Find returns the last recipe that matches, unless a later one has its name.
func (rs Recipes) Find(matches func(shell.Patterns) bool) (Recipe, bool) {
	for i, r := range slices.Backward(rs) {
		replaces := func(later Recipe) bool { return strings.EqualFold(later.Name, r.Name) }
		if !slices.ContainsFunc(rs[i+1:], replaces) && matches(r.Process) {
			return r, true
		}
	}
	return Recipe{}, false
}

// Set reads what String has written, which may start with Inherited.
func (rs *Recipes) Set(text string) error {
	more, extends := strings.CutPrefix(text, Inherited+",")
	var list Recipes
	err := json.Unmarshal([]byte("["+more+"]"), &list)
	if !extends {
		*rs = nil
	}
	*rs = append(slices.Clip(*rs), list...)
	return err
}

func (rs *Recipes) String() string {
	if len(*rs) == 0 {
		return ""
	}
	text, _ := json.Marshal(*rs) // it holds only text and numbers
	return string(text[1 : len(text)-1])
}

// Syntax implements Value.
func (*Recipes) Syntax() string { return "RECIPE,..." }
