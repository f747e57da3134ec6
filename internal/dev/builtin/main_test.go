package main

import (
	"os"
	"reflect"
	"testing"

	"xbatch/internal/login/policy"
	"xbatch/internal/plan"
)

func TestTheFileIsCurrent(t *testing.T) {
	stored, err := os.ReadFile("../../plan/" + file)
	if err != nil {
		t.Fatal(err)
	}
	if string(stored) != text() {
		t.Errorf("internal/plan/%s is stale: run go generate ./...", file)
	}
}

func TestTheGuardReadsWhatThePolicyGives(t *testing.T) {
	got, want := plan.BuiltIn().Settings, policy.BuiltIn().ForEveryJob().Settings
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
