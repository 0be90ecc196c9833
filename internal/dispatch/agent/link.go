package agent

import (
	"net/http"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
)

// A link is one that a client or a container has to the router. Between routers there are none.
type link struct {
	core.LinkInfo
	addressKey string
}

var linkColumns = map[string]func(*link) any{
	"name":         func(l *link) any { return l.LinkName },
	"linkName":     func(l *link) any { return l.LinkName },
	"identity":     func(l *link) any { return formatID(l.ID) },
	"connectionId": func(l *link) any { return formatID(l.ConnectionID) },
	"peer":         func(l *link) any { return onlyIf(l.Peer != 0, formatID(l.Peer)) },
	"linkDir":      func(l *link) any { return direction(l.Role == core.RoleSender) },
	"owningAddr":   func(l *link) any { return orNull(l.addressKey) },
	"capacity":     func(l *link) any { return l.Capacity },

	"creditAvailable":   func(l *link) any { return l.Credit },
	"zeroCreditSeconds": func(l *link) any { return seconds(l.NoCreditFor) },
	"undeliveredCount":  func(l *link) any { return l.Waiting + l.Share },
	"unsettledCount":    func(l *link) any { return l.Unsettled },
	"deliveriesStuck":   func(l *link) any { return l.Stuck },

	"deliveryCount":          func(l *link) any { return l.In + l.Out },
	"presettledCount":        func(l *link) any { return l.Presettled + l.Dropped },
	"droppedPresettledCount": func(l *link) any { return l.Lost + l.Dropped },
	"acceptedCount":          func(l *link) any { return l.Accepted },
	"rejectedCount":          func(l *link) any { return l.Rejected },
	"releasedCount":          func(l *link) any { return releasedCount(&l.Counts) },
	"modifiedCount":          func(l *link) any { return modifiedCount(&l.Counts) },

	"linkType":    constant[link]("endpoint"),
	"adminStatus": constant[link]("enabled"),
	"operStatus":  constant[link]("up"),
	"priority":    constant[link](0),

	// The router does not measure these by link.
	"deliveriesDelayed1Sec":  constant[link](0),
	"deliveriesDelayed10Sec": constant[link](0),
	"settleRate":             constant[link](0),
}

func releasedCount(c *core.Counts) uint64 { return c.Released + c.Undelivered }

func modifiedCount(c *core.Counts) uint64 { return c.Modified + c.InDoubt }

func (a *agent) linkType() *entityType {
	return &entityType{Type: schema.RouterLink, update: updateLink, table: &table[int64, link]{
		do: a.do, keys: (*core.Core).LinkIDs, describe: describeLink, parse: parseID, columns: linkColumns,
	}}
}

func describeLink(c *core.Core, id int64) (link, bool) {
	info, ok := c.Link(id)
	if !ok || info.Address == "" {
		return link{LinkInfo: info}, ok
	}
	return link{info, addressKey(c, info.Address)}, true
}

func updateLink(_ *request, current entity, changes map[string]any) (entity, error) {
	if changes["adminStatus"] == "disabled" {
		return nil, failuref(http.StatusNotImplemented, "a link cannot be disabled; close its connection by setting that one's adminStatus to deleted")
	}
	return current, nil
}
