package wire

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// MaxNesting is how deep the values that [Validate] accepts may be.
const MaxNesting = 64

// maxEmptyElements bounds an array whose elements take no bytes. A decoder
// that it was passed on to would allocate for each.
const maxEmptyElements = 1024

var (
	errNesting  = fmt.Errorf("values are nested more than %d deep", MaxNesting)
	errTrailing = errors.New("a compound value is longer than its items")
	errUTF8     = errors.New("a string or symbol is not valid UTF-8")
)

// Validate checks all of v. The router validates whatever it echoes or passes
// on outside a message, so that one peer cannot break another's decoder.
func Validate(v Value) error {
	if len(v) == 0 {
		return nil
	}
	_, err := validateValue(v, 0)
	return err
}

func validateValue(b []byte, depth int) (rest []byte, err error) {
	format, b, depth, err := validateConstructor(b, depth)
	if err != nil {
		return nil, err
	}
	return validateData(format, b, depth)
}

// validateConstructor passes over any descriptors, each of which is a level of nesting.
func validateConstructor(b []byte, depth int) (format byte, rest []byte, newDepth int, err error) {
	for ; depth <= MaxNesting; depth++ {
		if len(b) == 0 {
			return 0, nil, 0, ErrTruncated
		}
		if b[0] != formatDescribed {
			return b[0], b[1:], depth, nil
		}
		if b, err = validateValue(b[1:], depth+1); err != nil {
			return 0, nil, 0, err
		}
	}
	return 0, nil, 0, errNesting
}

func validateData(format byte, b []byte, depth int) (rest []byte, err error) {
	size, err := dataSize(format, b)
	if err != nil {
		return nil, err
	}
	data := b[:size]
	switch format {
	case formatList8, formatList32, formatMap8, formatMap32:
		err = validateItems(format, data, depth+1)
	case formatArray8, formatArray32:
		err = validateElements(format, data, depth+1)
	case formatString8, formatString32, formatSymbol8, formatSymbol32:
		if prefix, _ := textPrefix(format); !utf8.Valid(data[prefix:]) {
			err = errUTF8
		}
	case formatNull, formatTrue, formatFalse, formatBoolean, formatList0,
		formatUbyte, formatUshort, formatUint0, formatSmallUint, formatUint,
		formatUlong0, formatSmallUlong, formatUlong,
		formatByte, formatShort, formatSmallInt, formatInt, formatSmallLong, formatLong,
		formatFloat, formatDouble, formatDecimal32, formatDecimal64, formatDecimal128,
		formatChar, formatTimestamp, formatUUID, formatBinary8, formatBinary32:
	default:
		err = errFormatCode
	}
	return b[size:], err
}

func validateItems(format byte, data []byte, depth int) error {
	count, rest, err := cutCount(format, data)
	if err == nil && count%2 != 0 && (format == formatMap8 || format == formatMap32) {
		return errOddMap
	}
	for ; err == nil && count > 0; count-- {
		rest, err = validateValue(rest, depth)
	}
	if err == nil && len(rest) > 0 {
		return errTrailing
	}
	return err
}

func validateElements(arrayFormat byte, data []byte, depth int) error {
	count, rest, err := cutCount(arrayFormat, data)
	if err != nil || count == 0 && len(rest) == 0 {
		return err
	}
	format, rest, depth, err := validateConstructor(rest, depth)
	if err == nil && format>>4 == 0x4 {
		if count > maxEmptyElements {
			return fmt.Errorf("an array has %d empty elements, but may have at most %d", count, maxEmptyElements)
		}
		count = min(count, 1)
	}
	for ; err == nil && count > 0; count-- {
		rest, err = validateData(format, rest, depth)
	}
	if err == nil && len(rest) > 0 {
		return errTrailing
	}
	return err
}
