package fanout_test

import (
	"fmt"

	"github.com/signalbox-router/signalbox/internal/fanout"
)

func Example() {
	var orders fanout.Set[string]
	orders.Add("audit", fanout.LinkOptions{}).SetReady(true)
	orders.Add("billing-1", fanout.LinkOptions{Group: "billing"}).SetReady(true)
	orders.Add("billing-2", fanout.LinkOptions{Group: "billing"}).SetReady(true)

	var choices []fanout.Choice[string]
	for message := range 2 {
		choices = orders.Choose(choices[:0], fanout.Mode{Fanout: fanout.Multiple}, 0)
		for _, choice := range choices {
			fmt.Println("message", message, "goes to", choice.Link.Value)
		}
	}
	// Output:
	// message 0 goes to audit
	// message 0 goes to billing-1
	// message 1 goes to audit
	// message 1 goes to billing-2
}
