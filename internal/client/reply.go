package client

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Reply is the body of a successful management reply, still encoded.
//
// It becomes JSON without being decoded first. That happens inside the router,
// where the garbage of a long listing would delay messages.
type Reply struct{ body wire.Value } // valid, so its lists and maps can be read without an error

var errNoReply = errors.New("the reply is not that of a Signalbox router")

// ParseReply reads a message from management, which the result aliases. A status other than 200 is an error.
func ParseReply(message []byte) (Reply, error) {
	var properties, body wire.Value
	for len(message) > 0 {
		code, section, rest, err := wire.CutDescribed(message)
		if err == nil {
			err = wire.Validate(section)
		}
		if err != nil {
			return Reply{}, fmt.Errorf("%w: %w", errNoReply, err)
		}
		switch message = rest; code {
		case wire.CodeApplicationProperties:
			properties = section
		case wire.CodeValue:
			body = section
		default:
		}
	}
	switch code, ok := lookUp(properties, "statusCode").Int(); {
	case !ok:
		return Reply{}, errNoReply
	case code != http.StatusOK:
		description, _ := lookUp(properties, "statusDescription").Text()
		return Reply{}, &statusError{int32(code), string(description)}
	}
	return Reply{body}, nil
}

// lookUp returns an absent value unless v is a map with the key.
func lookUp(v wire.Value, key string) wire.Value {
	found, _ := v.Lookup(key)
	return found
}

// AppendJSON appends the body.
func (r Reply) AppendJSON(b []byte) []byte { return transcode(b, r.body) }

// AppendPage appends the reply to a QUERY for count rows, as an object with "items", "next" and any "partial".
// Like [Manager.Query], it leaves out the addresses that asking has left behind.
func (r Reply) AppendPage(b []byte, count int) ([]byte, error) {
	attributes, err := lookUp(r.body, "attributeNames").Texts()
	if err != nil || len(attributes) == 0 {
		return nil, errNoReply
	}
	keys := make([][]byte, len(attributes))
	for i, name := range attributes {
		keys[i] = append(transcodeText(nil, []byte(name)), ':')
	}
	id, address := slices.Index(attributes, "id"), slices.Index(attributes, "address")
	row := make([]wire.Value, len(attributes))

	b = append(b, `{"items":[`...)
	for rows := lookUp(r.body, "results").List(); rows.More(); count-- {
		cells := rows.Next().List()
		for i := range row {
			row[i] = cells.Next()
		}
		if address < 0 || !mayBeRoute(row[address]) || !isIdleRoute(decodeRow(attributes, row)) {
			b = appendObject(separate(b), keys, row)
		}
	}
	var next wire.Value
	if count <= 0 && id >= 0 {
		next = row[id]
	}
	b = transcode(append(b, `],"next":`...), next)
	if partial := lookUp(r.body, "partial"); !partial.IsNull() {
		b = transcode(append(b, `,"partial":`...), partial)
	}
	return append(b, '}'), nil
}

func mayBeRoute(address wire.Value) bool {
	name, _ := address.Text()
	return bytes.HasPrefix(name, []byte(dynamicPrefix)) || bytes.HasPrefix(name, []byte(routerPrefix))
}

// decodeRow decodes the strings and the numbers.
func decodeRow(attributes []string, row []wire.Value) Entity {
	e := Entity{attributes, make([]any, len(row))}
	for i, cell := range row {
		if n, ok := cell.Int(); ok {
			e.Values[i] = n
		} else if text, ok := cell.Text(); ok {
			e.Values[i] = string(text)
		}
	}
	return e
}

func appendObject(b []byte, keys [][]byte, values []wire.Value) []byte {
	b = append(b, '{')
	for i, key := range keys {
		b = transcode(append(separate(b), key...), values[i])
	}
	return append(b, '}')
}

// separate appends a comma, unless an array or an object has only just begun.
func separate(b []byte) []byte {
	if last := b[len(b)-1]; last == '[' || last == '{' {
		return b
	}
	return append(b, ',')
}

// transcode appends a valid value as JSON. One of a type that management does not use becomes null.
func transcode(b []byte, v wire.Value) []byte {
	if n, ok := v.Int(); ok {
		return strconv.AppendInt(b, n, 10)
	}
	if text, ok := v.Text(); ok {
		return transcodeText(b, text)
	}
	if flag, ok := v.Bool(); ok {
		return strconv.AppendBool(b, flag)
	}
	if v.IsNull() {
		return append(b, "null"...)
	}
	return transcodeCompound(b, v)
}

func transcodeCompound(b []byte, v wire.Value) []byte {
	if items := v.List(); items.Err() == nil {
		for b = append(b, '['); items.More(); {
			b = transcode(separate(b), items.Next())
		}
		return append(b, ']')
	}
	if entries := v.Map(); entries.Err() == nil {
		for b = append(b, '{'); entries.More(); {
			key, _ := entries.Next().Text()
			b = transcode(append(transcodeText(separate(b), key), ':'), entries.Next())
		}
		return append(b, '}')
	}
	return append(b, "null"...)
}

// transcodeText appends a string that is safe on a terminal. Most need no escapes.
func transcodeText(b, text []byte) []byte {
	if !slices.ContainsFunc(text, func(c byte) bool { return c < ' ' || c > '~' || c == '"' || c == '\\' }) {
		return append(append(append(b, '"'), text...), '"')
	}
	quoted, _ := JSON(string(text)) // no string is refused
	return append(b, quoted...)
}
