package schema

import "math"

// The types that the others derive from.
var (
	Root = &Type{Name: "entity", Attributes: []Attribute{
		{Name: "name", Kind: String, Create: true}, text("identity"), {Name: "type", Kind: String, Create: true},
	}}
	Configuration = Root.extend(Type{Name: "configurationEntity", Operations: []string{"READ"}})
	Operational   = Root.extend(Type{Name: "operationalEntity", Operations: []string{"READ"}})
)

var (
	createDelete  = []string{"CREATE", "DELETE"}
	distributions = []string{"multicast", "closest", "balanced", "unavailable"}
	direction     = enum("direction", "in", "out").required()
)

// Router is the router as a whole.
var Router = Configuration.extend(Type{Name: "router", Section: "router", Singleton: true},
	settable(
		text("id"),
		enum("mode", "standalone", "interior", "edge").or("standalone"),
		text("area").or("0"),
		integer("helloIntervalSeconds").or(1).once("helloInterval"),
		integer("helloMaxAgeSeconds").or(3).once("helloMaxAge"),
		integer("raIntervalSeconds").or(30).once("raInterval"),
		integer("raIntervalFluxSeconds").or(4).once("raIntervalFlux"),
		integer("remoteLsMaxAgeSeconds").or(60).once("remoteLsMaxAge"),
		integer("workerThreads").or(4),
		path("debugDumpFile").once("debugDump"),
		path("saslConfigDir").once("saslConfigPath"),
		text("saslConfigName").or("qdrouterd"),
		boolean("allowResumableLinkRoute").or(true),
		boolean("timestampsInUTC"),
		text("timestampFormat"),
		boolean("allowUnsettledMulticast").or(false),
		enum("defaultDistribution", distributions...).or("balanced"),
		text("metadata"),
	),
	reported(text("version"), text("hostName")),
	counters("addrCount", "linkCount", "blockedLinkCount", "nodeCount", "linkRouteCount", "autoLinkCount", "connectionCount",
		"presettledDeliveries", "droppedPresettledDeliveries", "acceptedDeliveries", "rejectedDeliveries", "releasedDeliveries",
		"modifiedDeliveries", "deliveriesDelayed1Sec", "deliveriesDelayed10Sec", "deliveriesStuck", "deliveriesIngress",
		"deliveriesEgress", "deliveriesTransit", "deliveriesIngressRouteContainer", "deliveriesEgressRouteContainer",
		"deliveriesRedirectedToFallback", "uptimeSeconds", "memoryUsage"),
)

// SSLProfile is a named set of certificates and TLS settings.
var SSLProfile = Configuration.extend(Type{Name: "sslProfile", Section: "sslProfile", Operations: createDelete},
	settable(
		text("ciphers"),
		text("protocols"),
		path("caCertFile").once("certDb"),
		path("certFile"),
		path("privateKeyFile").once("keyFile"),
		path("passwordFile"),
		text("password").secret(),
		text("uidFormat"),
		text("uidNameMappingFile").once("displayNameFile"),
	),
)

// AuthServicePlugin is a server that authenticates a listener's clients.
var AuthServicePlugin = Configuration.extend(Type{Name: "authServicePlugin", Section: "authServicePlugin", Operations: createDelete},
	settable(
		text("authService"),
		text("host").or(""),
		text("port").or("amqp"),
		text("realm").once("saslInitHostname"),
		text("sslProfile").once("authSslProfile"),
	),
)

// connectionAttributes are common to listeners and connectors.
var connectionAttributes = settable(
	text("port").or("amqp"),
	enum("role", "normal", "inter-router", "route-container", "edge").or("normal"),
	integer("cost").or(1),
	text("sslProfile"),
	text("saslMechanisms"),
	integer("maxFrameSize").or(16384),
	integer("maxSessions").or(32768),
	integer("maxSessionFrames"),
	integer("idleTimeoutSeconds").or(16),
	enum("stripAnnotations", "in", "out", "both", "no").or("both"),
	integer("linkCapacity"),
	text("messageLoggingComponents").or("none").once("logMessage"),
	text("policyVhost"),
	object("openProperties"),
)

// Listener is a socket that takes connections.
var Listener = Configuration.extend(Type{Name: "listener", Section: "listener", Operations: createDelete},
	settable(text("host").or("")),
	connectionAttributes,
	settable(
		enum("socketAddressFamily", "IPv4", "IPv6").once("protocolFamily"),
		boolean("authenticatePeer").or(false),
		text("saslPlugin"),
		boolean("requireEncryption").or(false),
		boolean("requireSsl").or(false),
		path("trustedCertsFile").once("trustedCerts"),
		integer("initialHandshakeTimeoutSeconds").or(0),
		boolean("multiTenant").or(false),
		text("failoverUrls").once("failoverList"),
		boolean("healthz").or(true),
		boolean("metrics").or(true),
		boolean("websockets").or(true),
		boolean("http").or(false),
		path("httpRootDir").once("httpRoot"),
	),
)

// Connector is a connection that the router makes and keeps.
var Connector = Configuration.extend(Type{Name: "connector", Section: "connector", Operations: createDelete},
	settable(text("host").or("127.0.0.1")),
	connectionAttributes,
	settable(
		enum("protocolFamily", "IPv4", "IPv6"),
		boolean("allowRedirect").or(true),
		boolean("verifyHostname").or(true).once("verifyHostName"),
		text("saslUsername"),
		text("saslPassword").secret(),
	),
	reported(text("failoverUrls").once("failoverList"), text("connectionStatus"), text("connectionMsg")),
)

// Log is the log settings of one module.
var Log = Configuration.extend(Type{Name: "log", Section: "log", Operations: []string{"UPDATE"}},
	settable(enum("module", "ROUTER", "ROUTER_CORE", "ROUTER_HELLO", "ROUTER_LS", "ROUTER_MA", "MESSAGE", "SERVER", "AGENT",
		"AUTHSERVICE", "CONTAINER", "ERROR", "POLICY", "HTTP", "CONN_MGR", "PYTHON", "PROTOCOL", "DEFAULT").required()),
	changeable(
		text("enable"),
		boolean("includeTimestamp").once("timestamp"),
		boolean("includeSource").once("source"),
		text("outputFile").once("output"),
	),
)

// Address is a rule for the addresses that match it.
var Address = Configuration.extend(Type{Name: "router.config.address", Section: "address", Operations: createDelete},
	settable(
		text("prefix"),
		text("pattern"),
		enum("distribution", distributions...).or("balanced"),
		boolean("waypoint").or(false),
		integer("ingressPhase"),
		integer("egressPhase"),
		integer("priority"),
		boolean("enableFallback").or(false).once("fallback"),
	),
)

// LinkRoute sends the links of some addresses to a container.
var LinkRoute = Configuration.extend(Type{Name: "router.config.linkRoute", Section: "linkRoute", Operations: createDelete},
	settable(
		text("prefix"),
		text("pattern"),
		text("addExternalPrefix"),
		text("delExternalPrefix"),
		text("containerId"),
		text("connection"),
		enum("distribution", "linkBalanced").or("linkBalanced"),
		direction.once("dir"),
	),
	reported(enum("operStatus", "inactive", "active")),
)

// ConnectionLinkRoute is a link route that a container makes to itself.
var ConnectionLinkRoute = Configuration.extend(Type{Name: "router.connection.linkRoute", Operations: createDelete},
	settable(text("pattern").required(), direction),
	reported(text("containerId")),
)

// AutoLink is a link that the router attaches to a container.
var AutoLink = Configuration.extend(Type{Name: "router.config.autoLink", Section: "autoLink", Operations: createDelete},
	settable(
		text("address").required().once("addr"),
		direction.once("dir"),
		integer("phase"),
		text("containerId"),
		text("connection"),
		text("externalAddress").once("externalAddr"),
		boolean("fallback").or(false),
	),
	reported(text("linkRef"), enum("operStatus", "inactive", "attaching", "failed", "active", "quiescing", "idle"), text("lastError")),
)

// Types that are known only so that they can be refused with advice, and listed as empty.
var (
	Exchange = Configuration.extend(Type{Name: "router.config.exchange", Section: "exchange", Operations: createDelete},
		settable(text("address"), integer("phase"), text("alternateAddress"), integer("alternatePhase"),
			enum("matchMethod", "amqp", "mqtt").or("amqp")))
	Binding = Configuration.extend(Type{Name: "router.config.binding", Section: "binding", Operations: createDelete},
		settable(text("exchangeName"), text("bindingKey"), text("nextHopAddress"), integer("nextHopPhase")))
	Console = Configuration.extend(Type{Name: "console", Section: "console", Singleton: true},
		settable(text("listener"), integer("wsport").or(5673), text("proxy"), text("home"), text("args")))
)

// Policy is the limits of the whole router, and the switch for vhosts.
var Policy = Configuration.extend(Type{Name: "policy", Section: "policy", Singleton: true},
	settable(
		integer("maxConnections").or(65535),
		integer("maxMessageSize").or(0),
		boolean("enableVhostPolicy").or(false),
		boolean("enableVhostNamePatterns").or(false),
		path("policyDir").or(""),
		text("defaultVhost").or("$default"),
	),
	counters("connectionsProcessed", "connectionsDenied", "connectionsCurrent", "linksDenied", "maxMessageSizeDenied", "totalDenials"),
)

// Vhost is the policy for the clients that ask for one host name.
var Vhost = Configuration.extend(Type{Name: "vhost", Section: "vhost", Operations: []string{"CREATE", "UPDATE", "DELETE"}},
	settable(text("hostname").required().once("id")),
	changeable(
		words("aliases"),
		integer("maxConnections").or(65535),
		integer("maxMessageSize"),
		integer("maxConnectionsPerUser").or(65535),
		integer("maxConnectionsPerHost").or(65535),
		boolean("allowUnknownUser").or(false),
		object("groups"),
	),
)

// VhostGroup is one of the groups of a [Vhost].
var VhostGroup = Configuration.extend(Type{Name: "vhostUserGroupSettings"},
	settable(
		words("users"),
		words("remoteHosts"),
		integer("maxConnectionsPerUser"),
		integer("maxConnectionsPerHost"),
		integer("maxMessageSize"),
		integer("maxFrameSize"),
		integer("maxSessionWindow"),
		integer("maxSessions"),
		integer("maxSenders").or(math.MaxInt32),
		integer("maxReceivers").or(math.MaxInt32),
		boolean("allowDynamicSource").or(false),
		boolean("allowAnonymousSender").or(false),
		boolean("allowUserIdProxy").or(false),
		boolean("allowWaypointLinks").or(true),
		boolean("allowDynamicLinkRoutes").or(true),
		boolean("allowAdminStatusUpdate").or(true),
		boolean("allowFallbackLinks").or(true),
		words("sources"),
		words("targets"),
		words("sourcePattern"),
		words("targetPattern"),
	),
)
