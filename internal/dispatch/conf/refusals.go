package conf

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
)

// This file has what cannot be honoured, each with what to do instead.

const (
	noTCP = "Signalbox carries only AMQP, and has no TCP adaptor; " +
		"keep skupper-router for this service, or put a TCP proxy such as HAProxy in its place"
	noHTTP = "Signalbox carries only AMQP, and has no HTTP adaptor; " +
		"keep skupper-router for this service, or put an HTTP proxy such as nginx in its place"
	noExchanges = "Signalbox has no exchanges; let senders name the destination, with a multicast address for copies, " +
		"or send the address by a linkRoute to a broker that has exchanges"
	tooOld = "this is from before Dispatch 1.0, and 1.19 refuses it too; "
)

var refusedSections = map[string]string{
	"tcpListener":      noTCP,
	"tcpConnector":     noTCP,
	"httpListener":     noHTTP,
	"httpConnector":    noHTTP,
	"exchange":         noExchanges,
	"binding":          noExchanges,
	"container":        tooOld + `move workerThreads and the SASL settings to the section "router", whose id is the container's name`,
	"fixedAddress":     tooOld + `write an "address" with a prefix and a distribution`,
	"waypoint":         tooOld + `write an "address" with "waypoint: yes", and an "autoLink" for each direction`,
	"linkRoutePattern": tooOld + `write a "linkRoute" for each direction, with a prefix and a connection`,
}

var refusedAttributes = map[string]string{
	"router.routerId":          tooOld + `write "id"`,
	"router.mobileAddrMaxAge":  tooOld + "leave it out",
	"listener.addr":            tooOld + `write "host"`,
	"listener.allowNoSasl":     tooOld + `write "authenticatePeer: no"`,
	"listener.requirePeerAuth": tooOld + `write "authenticatePeer"`,
	"listener.allowUnsecured":  tooOld + `write "requireEncryption: no"`,
	"connector.addr":           tooOld + `write "host"`,
}

// refusal returns why a field cannot be honoured, or "".
func refusal(t *schema.Type, f schema.Field) string {
	switch {
	case f.Name == "role" && f.Value == "on-demand":
		return tooOld + `write "route-container"`
	case f.Name == "module" && f.Value == "TCP_ADAPTOR", f.Name == "module" && f.Value == "HTTP_ADAPTOR":
		return "Signalbox has no such adaptor; leave this section out"
	}
	return refusedAttributes[t.Section+"."+f.Name]
}

func acceptedSections() []string {
	return slices.DeleteFunc(schema.Sections(), func(name string) bool { return refusedSections[name] != "" })
}
