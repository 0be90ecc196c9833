package schema

// Management is the node that answers requests. Its base is the standard's own type.
var Management = Operational.
	extend(Type{Name: "org.amqp.management", Operations: []string{
		"QUERY", "GET-TYPES", "GET-ANNOTATIONS", "GET-OPERATIONS", "GET-ATTRIBUTES", "GET-MGMT-NODES",
	}}).
	extend(Type{Name: "management", Singleton: true, Operations: []string{"GET-SCHEMA", "GET-JSON-SCHEMA", "GET-LOG"}})

// LogStats counts the log lines of one module.
var LogStats = Operational.extend(Type{Name: "logStats"},
	counters("traceCount", "debugCount", "infoCount", "noticeCount", "warningCount", "errorCount", "criticalCount"),
)

// RouterLink is an attached link.
var RouterLink = Operational.extend(Type{Name: "router.link", Operations: []string{"UPDATE"}},
	changeable(enum("adminStatus", "enabled", "disabled").or("enabled")),
	reported(
		enum("operStatus", "up", "down", "quiescing", "idle"),
		text("linkName"),
		enum("linkType", "endpoint", "router-control", "inter-router", "edge-downlink"),
		enum("linkDir", "in", "out"),
		text("owningAddr"),
		text("peer"),
		text("connectionId"),
		list("ingressHistogram"),
	),
	counters("capacity", "undeliveredCount", "unsettledCount", "deliveryCount", "presettledCount", "droppedPresettledCount",
		"acceptedCount", "rejectedCount", "releasedCount", "modifiedCount", "deliveriesDelayed1Sec", "deliveriesDelayed10Sec",
		"deliveriesStuck", "creditAvailable", "zeroCreditSeconds", "settleRate", "priority"),
)

// RouterAddress is an address in use.
var RouterAddress = Operational.extend(Type{Name: "router.address"},
	reported(
		text("key"),
		enum("distribution", "flood", "multicast", "closest", "balanced", "linkBalanced", "unavailable"),
		list("remoteHostRouters"),
		list("transitOutstanding"),
	),
	counters("inProcess", "subscriberCount", "remoteCount", "containerCount", "deliveriesIngress", "deliveriesEgress",
		"deliveriesTransit", "deliveriesToContainer", "deliveriesFromContainer", "deliveriesIngressRouteContainer",
		"deliveriesEgressRouteContainer", "deliveriesRedirectedToFallback", "trackedDeliveries", "priority"),
)

// RouterNode is an interior router of the network.
var RouterNode = Operational.extend(Type{Name: "router.node"},
	reported(text("id"), list("linkState"), text("nextHop"), list("validOrigins"), text("address")),
	counters("protocolVersion", "instance", "routerLink", "cost", "lastTopoChange", "index"),
)

// Connection is an open connection.
var Connection = Operational.extend(Type{Name: "connection", Operations: []string{"UPDATE"}},
	changeable(enum("adminStatus", "enabled", "deleted").or("enabled"), boolean("enableProtocolTrace").or(false)),
	reported(
		enum("operStatus", "up", "closing"),
		text("protocol"),
		text("container"),
		boolean("opened"),
		boolean("active"),
		text("host"),
		enum("dir", "in", "out"),
		text("role"),
		boolean("isAuthenticated"),
		boolean("isEncrypted"),
		text("sasl"),
		text("user"),
		boolean("ssl"),
		text("sslProto"),
		text("sslCipher"),
		text("tenant"),
		object("properties"),
	),
	counters("sslSsf", "uptimeSeconds", "lastDlvSeconds"),
)

// Allocator is a pool of memory.
var Allocator = Operational.extend(Type{Name: "allocator"},
	reported(text("typeName")),
	counters("typeSize", "transferBatchSize", "localFreeListMax", "globalFreeListMax", "totalAllocFromHeap", "totalFreeToHeap",
		"heldByThreads", "batchesRebalancedToThreads", "batchesRebalancedToGlobal"),
)

// VhostStats counts what the policy of one vhost has allowed and denied.
var VhostStats = Operational.extend(Type{Name: "vhostStats"},
	reported(text("id"), text("hostname"), object("perUserState"), object("perHostState")),
	counters("connectionsApproved", "connectionsDenied", "connectionsCurrent", "sessionDenied", "senderDenied", "receiverDenied",
		"maxMessageSizeDenied"),
)
