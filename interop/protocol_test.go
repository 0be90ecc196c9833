package interop

// A driver holds one connection of a client library.
type driver interface {
	// do starts a command. What comes of it is reported as events.
	do(command)
	// vanish drops the socket without a word of AMQP.
	vanish()
}

type verb string

// The commands, and the fields that they read. All but connect name a link.
const (
	doConnect        verb = "connect"         // Connect
	doAttachSender   verb = "attach_sender"   // Attach
	doAttachReceiver verb = "attach_receiver" // Attach; the receiver has no credit yet
	doSend           verb = "send"            // Message; it waits its turn for credit
	doGrant          verb = "grant"           // Credit, which is added
	doDrain          verb = "drain"
	doSettle         verb = "settle" // ID, Outcome
	doDetach         verb = "detach" // a receiver
)

type command struct {
	Verb    verb           `json:"verb"`
	Link    string         `json:"link,omitzero"`
	Connect connectOptions `json:"connect,omitzero"`
	Attach  linkOptions    `json:"attach,omitzero"`
	Message message        `json:"message,omitzero"`
	Credit  uint32         `json:"credit,omitzero"`
	ID      string         `json:"id,omitzero"`
	Outcome outcome        `json:"outcome,omitzero"`
}

type eventKind string

// The events, and the fields that they set. All but opened and closed name a link.
const (
	onOpened   eventKind = "opened"
	onClosed   eventKind = "closed"   // Error, if the router gave one
	onAttached eventKind = "attached" // Address, from the router's terminus; not for a refused link
	onDetached eventKind = "detached" // Error, if the router gave one
	onMessage  eventKind = "message"  // Message
	onOutcome  eventKind = "outcome"  // ID, Outcome: of a send
	onSettled  eventKind = "settled"  // ID: the router settled a delivery to a receiver in mode second
	onDrained  eventKind = "drained"
)

type event struct {
	Kind    eventKind `json:"kind"`
	Link    string    `json:"link"`
	Address string    `json:"address"`
	Error   amqpError `json:"error"`
	Message message   `json:"message"`
	ID      string    `json:"id"`
	Outcome outcome   `json:"outcome"`
}

type connectOptions struct {
	Address string `json:"address"` // host:port
	NoSASL  bool   `json:"no_sasl,omitzero"`
	// MaxSilence is how long the client bears a silent router, in milliseconds.
	MaxSilence int `json:"max_silence,omitzero"`

	CAFile    string `json:"ca_file,omitempty"` // with one, it uses TLS
	CertFile  string `json:"cert_file,omitempty"`
	KeyFile   string `json:"key_file,omitempty"`
	User      string `json:"user,omitempty"`
	Password  string `json:"password,omitempty"`
	WebSocket bool   `json:"websocket,omitempty"` // not with Proton
}

type linkOptions struct {
	Address      string         `json:"address,omitzero"` // none for an anonymous sender
	Dynamic      bool           `json:"dynamic,omitzero"`
	Properties   map[string]any `json:"properties,omitzero"` // strings and booleans
	Presettled   bool           `json:"presettled,omitzero"`
	SettleSecond bool           `json:"settle_second,omitzero"`
}

// A message has an ID that is unique on its link, and either text or data as its body.
type message struct {
	ID            string `json:"id"`
	To            string `json:"to,omitzero"`
	ReplyTo       string `json:"reply_to,omitzero"`
	CorrelationID string `json:"correlation_id,omitzero"`
	Text          string `json:"text,omitzero"`
	DataFile      string `json:"data_file,omitzero"`   // when sent
	DataSHA256    string `json:"data_sha256,omitzero"` // when received
}

type outcome struct {
	State             string            `json:"state"`
	Error             amqpError         `json:"error,omitzero"`
	DeliveryFailed    bool              `json:"delivery_failed,omitzero"`
	UndeliverableHere bool              `json:"undeliverable_here,omitzero"`
	Annotations       map[string]string `json:"annotations,omitzero"`
}

type amqpError struct {
	Condition   string            `json:"condition"`
	Description string            `json:"description"`
	Info        map[string]string `json:"info,omitzero"`
}

var (
	accepted = outcome{State: "accepted"}
	released = outcome{State: "released"}
)

func rejected(condition string) outcome {
	return outcome{State: "rejected", Error: amqpError{Condition: condition}}
}

// gist leaves out the wording of the router's own errors.
func (o outcome) gist() outcome {
	o.Error.Description = ""
	return o
}
