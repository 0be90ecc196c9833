package wire

// SASLMechanisms is the server's offer of ways to authenticate (§5.3.3.1).
type SASLMechanisms struct {
	Mechanisms []string
}

// Decode reads the performative's fields.
func (m *SASLMechanisms) Decode(list Value) error {
	f := validFields(list)
	m.Mechanisms = f.texts("sasl-server-mechanisms")
	return f.err
}

// Append implements [Performative].
func (m *SASLMechanisms) Append(b []byte) []byte {
	b, start := BeginComposite(b, CodeSASLMechanisms)
	return EndComposite(appendSymbols(b, m.Mechanisms), start)
}

// SASLInit is the client's choice of mechanism (§5.3.3.2).
type SASLInit struct {
	Mechanism string
	Response  []byte // nil for none, which is not the same as an empty one
	Hostname  string
}

// Decode reads the performative's fields.
func (i *SASLInit) Decode(list Value) error {
	f := validFields(list)
	i.Mechanism = f.mandatoryText("mechanism")
	i.Response, _ = f.Next().Binary()
	i.Hostname = f.text("hostname")
	return f.err
}

// Append implements [Performative].
func (i *SASLInit) Append(b []byte) []byte {
	b, start := BeginComposite(b, CodeSASLInit)
	b = AppendSymbol(b, i.Mechanism)
	if i.Response == nil {
		b = AppendNull(b)
	} else {
		b = AppendBinary(b, i.Response)
	}
	return EndComposite(appendOptionalString(b, i.Hostname), start)
}

// A SASLCode is the result of authentication (§5.3.3.6).
type SASLCode uint8

// The SASL codes that the router sends.
const (
	SASLOK     SASLCode = 0
	SASLFailed SASLCode = 1
	// SASLTemporary says that the router could not find out just now.
	SASLTemporary SASLCode = 4

	maxSASLCode = 4
)

// SASLOutcome ends the SASL exchange (§5.3.3.5).
type SASLOutcome struct {
	Code SASLCode
}

// Decode reads the performative's fields.
func (o *SASLOutcome) Decode(list Value) error {
	f := validFields(list)
	code, set := f.number("code", maxSASLCode)
	if !set {
		f.missing("code")
	}
	o.Code = SASLCode(code)
	return f.err
}

// Append implements [Performative].
func (o *SASLOutcome) Append(b []byte) []byte {
	b, start := BeginComposite(b, CodeSASLOutcome)
	return EndComposite(AppendUbyte(b, uint8(o.Code)), start)
}
