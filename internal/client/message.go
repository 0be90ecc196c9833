package client

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/Azure/go-amqp"
)

// BodyText returns a message's body for printing: data, binary and strings as
// they are, no body or a null as nothing, and any other value as JSON.
func BodyText(m *amqp.Message) ([]byte, error) {
	switch body := body(m).(type) {
	case nil:
		return nil, nil
	case []byte:
		return body, nil
	case string:
		return []byte(body), nil
	default:
		return JSON(jsonValue(body))
	}
}

// body joins the sections of a message's body into one value.
func body(m *amqp.Message) any {
	switch {
	case m.Data != nil:
		return bytes.Join(m.Data, nil)
	case m.Sequence != nil:
		return slices.Concat(m.Sequence...)
	}
	return m.Value
}

// MessageJSON returns a message as a JSON object, without the parts that it lacks.
func MessageJSON(m *amqp.Message) ([]byte, error) {
	object := map[string]any{}
	if data, ok := body(m).([]byte); !ok {
		object["body"] = jsonValue(body(m))
	} else if utf8.Valid(data) {
		object["body"] = string(data)
	} else {
		object["body_base64"] = data
	}
	for name, section := range map[string]any{
		"header":                 headerFields(m.Header),
		"delivery_annotations":   m.DeliveryAnnotations,
		"annotations":            m.Annotations,
		"properties":             propertyFields(m.Properties),
		"application_properties": m.ApplicationProperties,
		"footer":                 m.Footer,
	} {
		if reflect.ValueOf(section).Len() > 0 {
			object[name] = jsonValue(section)
		}
	}
	return JSON(object)
}

func headerFields(h *amqp.MessageHeader) map[string]any {
	if h == nil {
		return nil
	}
	fields := map[string]any{
		"durable": h.Durable, "priority": h.Priority, "first_acquirer": h.FirstAcquirer, "delivery_count": h.DeliveryCount,
	}
	if h.TTL > 0 {
		fields["ttl_ms"] = h.TTL.Milliseconds()
	}
	return fields
}

func propertyFields(p *amqp.MessageProperties) map[string]any {
	if p == nil {
		return nil
	}
	fields := map[string]any{}
	for name, value := range map[string]any{
		"message_id": p.MessageID, "user_id": nilIfEmpty(string(p.UserID)), "to": p.To, "subject": p.Subject,
		"reply_to": p.ReplyTo, "correlation_id": p.CorrelationID,
		"content_type": p.ContentType, "content_encoding": p.ContentEncoding,
		"absolute_expiry_time": p.AbsoluteExpiryTime, "creation_time": p.CreationTime,
		"group_id": p.GroupID, "group_sequence": p.GroupSequence, "reply_to_group_id": p.ReplyToGroupID,
	} {
		if value := jsonValue(value); value != nil {
			fields[name] = value
		}
	}
	return fields
}

// jsonValue turns whatever go-amqp has decoded into something that encoding/json cannot refuse.
// It takes reflection, since arrays and described values have types that go-amqp does not export.
func jsonValue(value any) any {
	switch value := value.(type) {
	case nil, []byte:
		return value
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	case amqp.UUID:
		return value.String()
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return jsonValue(v.Elem().Interface())
	case reflect.Float32, reflect.Float64:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return fmt.Sprint(value)
		}
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = jsonValue(v.Index(i).Interface())
		}
		return items
	case reflect.Map, reflect.Struct:
		return jsonObject(v)
	default:
	}
	return value
}

func jsonObject(v reflect.Value) map[string]any {
	object := map[string]any{}
	if v.Kind() == reflect.Map {
		for key, value := range v.Seq2() {
			object[fmt.Sprint(jsonValue(key.Interface()))] = jsonValue(value.Interface())
		}
		return object
	}
	for field, value := range v.Fields() {
		if field.IsExported() {
			object[strings.ToLower(field.Name)] = jsonValue(value.Interface())
		}
	}
	return object
}
