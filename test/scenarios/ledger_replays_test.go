package scenarios

import (
	"testing"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// Anyone can submit a signed execution again and again while it is ahead of its turn. It carries out no verdict that is given later.
func TestAReplayedExecutionKeepsNoLaterVerdictReserved(t *testing.T) {
	t.Parallel()
	s := watchSafeOfOthers(t)
	gt.Expect(t, s.ask(10), safe)
	early := s.execution(50, 10)
	s.postAsOwner(early, 0)
	s.catchUp()
	s.pass(expired)

	gt.Expect(t, s.ask(90), safe)
	s.postAs(devnet.Faucet, early, 1)
	s.catchUp()
	s.pass(expired)
	s.catchUp()
	s.catchUp()
	if !s.hasRoomFor(90) {
		t.Error("a stranger has kept an unused verdict reserved")
	}
	if s.hasRoomFor(91) {
		t.Error("the execution that can still go through does not count")
	}
}
