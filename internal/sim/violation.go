package sim

import (
	"fmt"
	"slices"
)

// A violation names an invariant, and says how it was broken. It ends its run by a panic.
type violation string

func fail(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

// A tester makes violations of what the scripted peers and the world's clean-up find.
type tester struct {
	cleanUps []func()
}

func (*tester) Errorf(format string, args ...any) { fail(format, args...) }
func (*tester) FailNow()                          { fail("an expectation was not met") }
func (*tester) Failed() bool                      { return false }
func (*tester) Helper()                           {}
func (t *tester) Cleanup(f func())                { t.cleanUps = append(t.cleanUps, f) }

func (t *tester) cleanUp() {
	for _, f := range slices.Backward(t.cleanUps) {
		f()
	}
}
