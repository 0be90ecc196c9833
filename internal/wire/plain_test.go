package wire

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzPlainTransferIsWrittenAsAnyOther(f *testing.F) {
	f.Add(uint16(0), uint32(0), uint32(0), false, uint16(0))
	f.Add(uint16(0x0102), uint32(0x03040506), uint32(0xf708090a), true, uint16(4096))
	f.Fuzz(func(t *testing.T, channel uint16, handle, id uint32, settled bool, size uint16) {
		var b [PlainTransferSize]byte
		PutPlainTransfer(&b, channel, handle, id, settled, int(size))

		header, fault := ParseFrameHeader(b[:], 1<<20)
		require.Nil(t, fault)
		require.Equal(t, FrameHeader{Size: len(b) + int(size), Offset: FrameHeaderSize, Channel: channel}, header)
		code, fields, rest, err := CutDescribed(b[header.Offset:])
		require.NoError(t, err)
		require.Equal(t, CodeTransfer, code)
		require.Empty(t, rest)
		require.NoError(t, Validate(fields))
		var got Transfer
		require.NoError(t, got.Decode(fields))
		require.Equal(t, Transfer{Handle: handle, DeliveryID: Some(id), Settled: settled}, got)
	})
}

func FuzzPlainAcceptIsWrittenAsAnyOther(f *testing.F) {
	f.Add(uint16(0), uint32(0), uint32(0))
	f.Add(uint16(0x0102), uint32(0x03040506), uint32(0xf708090a))
	f.Fuzz(func(t *testing.T, channel uint16, first, last uint32) {
		var b [PlainAcceptSize]byte
		PutPlainAccept(&b, channel, first, last)
		var plain PlainAccept
		require.True(t, plain.Parse(b[:]))
		require.Equal(t, PlainAccept{Size: len(b), First: first, Last: last, Channel: channel}, plain)
		requireReadAsAnyOther(t, b[:])
	})
}

// plainFrames are laid out as go-amqp, Proton and rhea do, and as we do.
var plainFrames = []string{
	"\x00\x00\x00\x1c\x02\x00\x00\x01\x00\x53\x14\xd0\x00\x00\x00\x0b\x00\x00\x00\x04\x43\x52\x07\xa0\x01t\x43m",
	"\x00\x00\x00\x18\x02\x00\x00\x00\x00\x53\x14\xc0\x0a\x06\x52\x01\x43\xa0\x01t\x43\x41\x42m",
	"\x00\x00\x00\x17\x02\x00\x00\x00\x00\x53\x15\xc0\x0a\x05\x41\x52\x09\x40\x41\x00\x53\x24\x45",
	"\x00\x00\x00\x1d\x02\x00\x00\x00\x00\x53\x15\xd0\x00\x00\x00\x0d\x00\x00\x00\x05\x41\x43\x52\x09\x41\x00\x53\x24\x45",
}

func TestCommonFramesTakeTheShortCut(t *testing.T) {
	for _, frame := range plainFrames {
		b := []byte(frame)
		require.True(t, new(PlainTransfer).Parse(b) || new(PlainAccept).Parse(b), "%q", frame)
		b = b[:len(b)-1]
		require.False(t, new(PlainTransfer).Parse(b) || new(PlainAccept).Parse(b), "%q is incomplete", b)
	}
}

func FuzzPlainFrameIsReadAsAnyOther(f *testing.F) {
	for _, frame := range plainFrames {
		f.Add([]byte(frame))
	}
	for _, p := range []Performative{
		&Transfer{Handle: 7, DeliveryID: Some(1 << 20), Settled: true},
		&Transfer{Handle: 1 << 9, DeliveryID: Some(3), More: true},
		&Transfer{DeliveryID: Some(3), Format: 1},
		&Transfer{DeliveryID: Some(3), Aborted: true},
		&Transfer{More: true},
		&Disposition{Role: Sender, First: 1, Last: 1, Settled: true, State: Accepted},
		&Disposition{Role: Receiver, First: 1, Last: 1, State: Accepted},
		&Disposition{Role: Receiver, First: 1, Last: 1 << 20, Settled: true, State: Released},
	} {
		f.Add(AppendFrame(nil, FrameAMQP, 0, p))
	}
	f.Fuzz(requireReadAsAnyOther)
}

// requireReadAsAnyOther requires the general way to agree with a short cut that takes b.
func requireReadAsAnyOther(t *testing.T, b []byte) {
	var transfer PlainTransfer
	var accept PlainAccept
	isTransfer, isAccept := transfer.Parse(b), accept.Parse(b)
	if !isTransfer && !isAccept {
		return
	}
	header, fault := ParseFrameHeader(b, uint32(len(b)))
	require.Nil(t, fault)
	require.Equal(t, FrameAMQP, header.Type)
	code, fields, rest, err := CutDescribed(b[header.Offset:header.Size])
	require.NoError(t, err)
	if isTransfer {
		var got Transfer
		require.Equal(t, CodeTransfer, code)
		require.NoError(t, got.Decode(fields))
		require.Equal(t, Transfer{Handle: transfer.Handle, DeliveryID: Some(transfer.ID), Settled: transfer.Settled}, got)
		require.Equal(t, []int{header.Size, header.Size - len(rest), int(header.Channel)}, []int{transfer.Size, transfer.Offset, int(transfer.Channel)})
		return
	}
	var got Disposition
	require.Equal(t, CodeDisposition, code)
	require.NoError(t, got.Decode(fields))
	require.Equal(t, Disposition{Role: Receiver, First: accept.First, Last: accept.Last, Settled: true, State: Accepted}, got)
	require.Equal(t, []int{header.Size, int(header.Channel)}, []int{accept.Size, int(accept.Channel)})
}
