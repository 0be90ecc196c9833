package wire

import "math"

// AppendNull appends a null.
func AppendNull(b []byte) []byte { return append(b, formatNull) }

// AppendBool appends a boolean.
func AppendBool(b []byte, v bool) []byte { return append(b, boolFormat(v)) }

func boolFormat(v bool) byte {
	if v {
		return formatTrue
	}
	return formatFalse
}

// AppendUbyte appends a ubyte.
func AppendUbyte(b []byte, n uint8) []byte { return append(b, formatUbyte, n) }

// AppendUshort appends a ushort.
func AppendUshort(b []byte, n uint16) []byte { return be.AppendUint16(append(b, formatUshort), n) }

// AppendUint appends a uint.
func AppendUint(b []byte, n uint32) []byte {
	switch {
	case n == 0:
		return append(b, formatUint0)
	case n <= math.MaxUint8:
		return append(b, formatSmallUint, byte(n))
	}
	return append(b, formatUint, byte(n>>24), byte(n>>16), byte(n>>8), byte(n))
}

// AppendUlong appends a ulong.
func AppendUlong(b []byte, n uint64) []byte {
	if n <= math.MaxUint8 {
		return append(b, formatSmallUlong, byte(n))
	}
	return be.AppendUint64(append(b, formatUlong), n)
}

// AppendInt appends an int.
func AppendInt(b []byte, n int32) []byte { return be.AppendUint32(append(b, formatInt), uint32(n)) }

// AppendLong appends a long.
func AppendLong(b []byte, n int64) []byte { return be.AppendUint64(append(b, formatLong), uint64(n)) }

// AppendString appends a string.
func AppendString(b []byte, s string) []byte { return appendVariable(b, formatString8, s) }

// AppendStringBytes is [AppendString] for UTF-8 in a slice.
func AppendStringBytes(b, s []byte) []byte { return appendVariable(b, formatString8, s) }

// AppendSymbol appends a symbol.
func AppendSymbol(b []byte, s string) []byte { return appendVariable(b, formatSymbol8, s) }

// AppendBinary appends a binary.
func AppendBinary(b, data []byte) []byte { return appendVariable(b, formatBinary8, data) }

func appendVariable[S string | []byte](b []byte, narrowFormat byte, s S) []byte {
	if len(s) <= math.MaxUint8 {
		return append(append(b, narrowFormat, byte(len(s))), s...)
	}
	return append(be.AppendUint32(append(b, narrowFormat|0x10), uint32(len(s))), s...)
}

// AppendValue appends v as it is, or a null if it is absent.
func AppendValue(b []byte, v Value) []byte {
	if len(v) == 0 {
		return AppendNull(b)
	}
	return append(b, v...)
}

// AppendDescriptor makes the value that is appended next a described one.
func AppendDescriptor(b []byte, code Code) []byte {
	return AppendUlong(append(b, formatDescribed), uint64(code))
}

// compoundHeaderSize covers the format code, size and count of a wide list, map or array.
const compoundHeaderSize = 9

// BeginList starts a list. Append its items, then call [EndCompound] with start.
func BeginList(b []byte) (_ []byte, start int) { return beginCompound(b, formatList32) }

// BeginMap starts a map. Append its keys and values, then call [EndCompound] with start.
func BeginMap(b []byte) (_ []byte, start int) { return beginCompound(b, formatMap32) }

func beginCompound(b []byte, format byte) (_ []byte, start int) {
	return append(b, format, 0, 0, 0, 0, 0, 0, 0, 0), len(b)
}

// EndCompound completes the list or map that began at start.
func EndCompound(b []byte, start int) []byte {
	count := 0
	for rest := b[start+compoundHeaderSize:]; len(rest) > 0; count++ {
		_, rest = mustCut(rest)
	}
	return setCount(b, start, count)
}

// BeginComposite starts a composite type. Append its fields, then call [EndComposite] with start.
func BeginComposite(b []byte, code Code) (_ []byte, start int) {
	return BeginList(AppendDescriptor(b, code))
}

// EndComposite completes the composite that began at start, and drops its trailing nulls.
func EndComposite(b []byte, start int) []byte {
	end, count := start+compoundHeaderSize, 0
	for i, rest := 1, b[end:]; len(rest) > 0; i++ {
		var field Value
		if field, rest = mustCut(rest); !field.IsNull() {
			end, count = len(b)-len(rest), i
		}
	}
	if count == 0 {
		return append(b[:start], formatList0)
	}
	return setCount(b[:end], start, count)
}

func setCount(b []byte, start, count int) []byte {
	be.PutUint32(b[start+1:], uint32(len(b)-start-5))
	be.PutUint32(b[start+5:], uint32(count))
	return b
}

// mustCut is Cut for bytes that this package encoded, or has already cut.
func mustCut(b []byte) (Value, []byte) {
	v, rest, err := Cut(b)
	if err != nil {
		panic("wire: a malformed item was appended: " + err.Error())
	}
	return v, rest
}

// The helpers below append a null in place of a field's default.

func appendOptional(b []byte, o Optional) []byte {
	if !o.Set {
		return AppendNull(b)
	}
	return AppendUint(b, o.Value)
}

func appendFlag(b []byte, v bool) []byte {
	if !v {
		return AppendNull(b)
	}
	return AppendBool(b, true)
}

func appendOptionalString(b []byte, s string) []byte {
	if s == "" {
		return AppendNull(b)
	}
	return AppendString(b, s)
}

func appendSymbols(b []byte, symbols []string) []byte {
	if len(symbols) == 0 {
		return AppendNull(b)
	}
	b, start := beginCompound(b, formatArray32)
	b = append(b, formatSymbol32)
	for _, s := range symbols {
		b = append(be.AppendUint32(b, uint32(len(s))), s...)
	}
	return setCount(b, start, len(symbols))
}

func appendNulls(b []byte, n int) []byte {
	for range n {
		b = AppendNull(b)
	}
	return b
}
