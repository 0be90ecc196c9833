package wire

import (
	"errors"
	"fmt"
	"strings"
)

// A Code is the numeric descriptor of a described type.
type Code uint64

// The descriptors that the specification assigns.
const (
	CodeOpen        Code = 0x10
	CodeBegin       Code = 0x11
	CodeAttach      Code = 0x12
	CodeFlow        Code = 0x13
	CodeTransfer    Code = 0x14
	CodeDisposition Code = 0x15
	CodeDetach      Code = 0x16
	CodeEnd         Code = 0x17
	CodeClose       Code = 0x18
	CodeError       Code = 0x1d

	CodeReceived    Code = 0x23
	CodeAccepted    Code = 0x24
	CodeRejected    Code = 0x25
	CodeReleased    Code = 0x26
	CodeModified    Code = 0x27
	CodeSource      Code = 0x28
	CodeTarget      Code = 0x29
	CodeCoordinator Code = 0x30

	CodeDeclared      Code = 0x33
	CodeTransactional Code = 0x34

	CodeSASLMechanisms Code = 0x40
	CodeSASLInit       Code = 0x41
	CodeSASLChallenge  Code = 0x42
	CodeSASLResponse   Code = 0x43
	CodeSASLOutcome    Code = 0x44

	CodeHeader                Code = 0x70
	CodeDeliveryAnnotations   Code = 0x71
	CodeMessageAnnotations    Code = 0x72
	CodeProperties            Code = 0x73
	CodeApplicationProperties Code = 0x74
	CodeData                  Code = 0x75
	CodeSequence              Code = 0x76
	CodeValue                 Code = 0x77
	CodeFooter                Code = 0x78

	// CodeSelector is the registered filter for JMS-style selectors.
	CodeSelector Code = 0x0000468c_00000004

	// CodeUnknown stands for a symbolic descriptor that has no code here.
	CodeUnknown Code = 1<<64 - 1
)

// symbolicCodes holds the other spelling of each descriptor, which a peer may use anywhere (§1.5).
var symbolicCodes = map[string]Code{
	"amqp:open:list":        CodeOpen,
	"amqp:begin:list":       CodeBegin,
	"amqp:attach:list":      CodeAttach,
	"amqp:flow:list":        CodeFlow,
	"amqp:transfer:list":    CodeTransfer,
	"amqp:disposition:list": CodeDisposition,
	"amqp:detach:list":      CodeDetach,
	"amqp:end:list":         CodeEnd,
	"amqp:close:list":       CodeClose,
	"amqp:error:list":       CodeError,

	"amqp:received:list":    CodeReceived,
	"amqp:accepted:list":    CodeAccepted,
	"amqp:rejected:list":    CodeRejected,
	"amqp:released:list":    CodeReleased,
	"amqp:modified:list":    CodeModified,
	"amqp:source:list":      CodeSource,
	"amqp:target:list":      CodeTarget,
	"amqp:coordinator:list": CodeCoordinator,

	"amqp:declared:list":            CodeDeclared,
	"amqp:transactional-state:list": CodeTransactional,

	"amqp:sasl-mechanisms:list": CodeSASLMechanisms,
	"amqp:sasl-init:list":       CodeSASLInit,
	"amqp:sasl-challenge:list":  CodeSASLChallenge,
	"amqp:sasl-response:list":   CodeSASLResponse,
	"amqp:sasl-outcome:list":    CodeSASLOutcome,

	"amqp:header:list":                CodeHeader,
	"amqp:delivery-annotations:map":   CodeDeliveryAnnotations,
	"amqp:message-annotations:map":    CodeMessageAnnotations,
	"amqp:properties:list":            CodeProperties,
	"amqp:application-properties:map": CodeApplicationProperties,
	"amqp:data:binary":                CodeData,
	"amqp:amqp-sequence:list":         CodeSequence,
	"amqp:amqp-value:*":               CodeValue,
	"amqp:footer:map":                 CodeFooter,

	"apache.org:selector-filter:string": CodeSelector,
}

// String returns the type's name in the specification, such as "attach".
func (c Code) String() string {
	for symbol, code := range symbolicCodes {
		if code == c {
			return strings.Split(symbol, ":")[1]
		}
	}
	return fmt.Sprintf("descriptor %#x", uint64(c))
}

var errNotDescribed = errors.New("a described value was expected")

// cutDescriptor splits the descriptor from the described value that starts b.
func cutDescriptor(b []byte) (code Code, rest []byte, err error) {
	switch {
	case len(b) >= 3 && b[0] == formatDescribed && b[1] == formatSmallUlong:
		return Code(b[2]), b[3:], nil
	case len(b) == 0:
		return 0, nil, ErrTruncated
	case b[0] != formatDescribed:
		return 0, nil, errNotDescribed
	}
	descriptor, rest, err := Cut(b[1:])
	if err != nil {
		return 0, nil, err
	}
	if n, ok := descriptor.Uint(); ok {
		return Code(n), rest, nil
	}
	symbol, _ := descriptor.Text()
	if code, ok := symbolicCodes[string(symbol)]; ok {
		return code, rest, nil
	}
	return CodeUnknown, rest, nil
}

// CutDescribed splits a described value, such as a performative or a message's
// section, from the start of b. The results alias b.
func CutDescribed(b []byte) (code Code, v Value, rest []byte, err error) {
	// Nearly every performative has a one-byte code and a short list.
	if len(b) >= 5 && b[0] == formatDescribed && b[1] == formatSmallUlong && b[3] == formatList8 {
		if end := 5 + int(b[4]); end <= len(b) {
			return Code(b[2]), Value(b[3:end:end]), b[end:], nil
		}
	}
	if code, b, err = cutDescriptor(b); err != nil {
		return 0, nil, nil, err
	}
	v, rest, err = Cut(b)
	return code, v, rest, err
}
