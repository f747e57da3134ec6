package bounded

import (
	"testing"
	"time"
)

func TestAResultInTime(t *testing.T) {
	if got, inTime := Call(time.Hour, func() int { return 7 }); got != 7 || !inTime {
		t.Errorf("got %d, %t", got, inTime)
	}
}

func TestWorkThatHangsIsLeftAndMayPanicLater(t *testing.T) {
	release, ended := make(chan struct{}), make(chan struct{})
	inTime := Run(time.Millisecond, func() {
		defer close(ended)
		<-release
		panic("too late to matter")
	})
	close(release)
	<-ended
	if inTime {
		t.Error("it has waited")
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if fault := recover(); fault != "a bug" {
			t.Errorf("got %v", fault)
		}
	}()
	Run(time.Hour, func() { panic("a bug") })
}
