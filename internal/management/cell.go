package management

import "time"

// A cell is the value of one attribute of one entity. The zero cell is null.
type cell struct {
	kind   cellKind
	flag   bool
	number int64
	text   string
}

type cellKind uint8

const (
	nullCell cellKind = iota
	textCell
	numberCell
	flagCell
)

func text(s string) cell { return cell{kind: textCell, text: s} }

func textOrNull(s string) cell { return text(s).when(s != "") }

func number[N int | int64 | uint64](n N) cell { return cell{kind: numberCell, number: int64(n)} }

func milliseconds(d time.Duration) cell { return number(d.Milliseconds()) }

func flag(b bool) cell { return cell{kind: flagCell, flag: b} }

// when returns c if its attribute applies to the entity, and otherwise null.
func (c cell) when(applies bool) cell {
	if !applies {
		return cell{kind: nullCell}
	}
	return c
}
