package management

import "net/http"

var routerOperations = []operation{{"RELOAD", true, reload}, {"DRAIN", true, drain}}

func reload(b []byte, _ *request, node Node) ([]byte, *status) {
	if err := node.Reload(); err != nil {
		return nil, statusf(http.StatusConflict, "nothing was changed: %v", err)
	}
	return appendFields(b, field{"summary", text("reloaded the configuration")}), nil
}

func drain(b []byte, _ *request, node Node) ([]byte, *status) {
	node.Drain()
	return appendFields(b, field{"summary", text("draining; the router stops once every message has its outcome, or after drain_timeout")}), nil
}
