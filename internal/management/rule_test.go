package management

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
)

func TestRuleNamesTheOtherStages(t *testing.T) {
	rule := &core.Rule{ReceivePhase: 1, HasFallback: true}
	tell := func(name string) string {
		return strings.Join(ruleLines(&core.Explanation{AddressInfo: core.AddressInfo{Name: name, Rule: rule}}), "\n")
	}
	assert.Contains(t, tell("x?phase=1"), `clients send to "x" and receive from "x?phase=1"`)
	assert.Contains(t, tell("x?phase=1"), `go to those of "x?fallback"`)
	assert.NotContains(t, tell("x?fallback"), "fallback:")
}

func TestExplainTakesAStage(t *testing.T) {
	do := routerWith(t, "app")
	for given, want := range map[string]string{"/x?phase=1": "x?phase=1", "x?fallback": "x?fallback", "x?group=g": "x"} {
		reply, fault := Handle(core.Request{Message: encodeRequest(t, "id", props{"operation": "EXPLAIN", "name": given}, nil)}, Node{Do: do})
		assert.Nil(t, fault)
		assert.Contains(t, string(reply.Message), `{"address":"`+want+`"`)
	}
}
