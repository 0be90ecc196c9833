package sim

import "github.com/signalbox-router/signalbox/internal/coretest"

// startRequests has a server reply on an anonymous link to clients' dynamic sources.
func (t *traffic) startRequests() {
	service := pick(t.run, t.named...)
	t.arrive(func(r *coretest.Router) {
		replies := t.addSender(r, nil)
		t.addReceiver(r, service, role{}).onMessage = func(request *message) {
			if request.replyTo != nil {
				replies.queue(request.replyTo)
			}
		}
	})
	for range 1 + t.IntN(2) {
		t.arrive(func(r *coretest.Router) { t.addRequester(r, service) })
	}
}

func (t *traffic) addRequester(r *coretest.Router, service *address) {
	source := &address{rule: defaultRule, unlisted: true}
	requests, replies := t.addSender(r, service), t.addReceiver(r, source, role{}, coretest.Dynamic())
	replies.onAttached = func() {
		source.name = replies.link.Address()
		for range 1 + t.IntN(6) {
			t.sometime(func() { requests.queue(service).replyTo = source })
		}
	}
}

// addDynamicTarget has a sender make up an address, which a consumer on any router then attaches to.
func (t *traffic) addDynamicTarget(r *coretest.Router) {
	target := &address{rule: defaultRule}
	creator := t.addSender(r, target, coretest.Dynamic())
	creator.onAttached = func() {
		target.name, t.addresses = creator.link.Address(), append(t.addresses, target)
		t.withHost(func(r *coretest.Router) { t.addReceiver(r, target, role{}) })
		creator.planBursts()
	}
}
