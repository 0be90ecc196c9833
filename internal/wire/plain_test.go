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
		require.NoError(t, got.decodeAny(fields))
		require.Equal(t, Transfer{Handle: handle, DeliveryID: Some(id), Settled: settled}, got)
		require.True(t, got.decodePlain(fields), "another router's transfers take the short cut too")
	})
}

func FuzzPlainTransferIsReadAsAnyOther(f *testing.F) {
	for _, t := range []Transfer{
		{DeliveryID: Some(0)},
		{Handle: 7, DeliveryID: Some(1 << 20), Settled: true},
		{Handle: 1 << 9, DeliveryID: Some(3), More: true},
		{DeliveryID: Some(3), Format: 1},
		{DeliveryID: Some(3), Aborted: true},
		{More: true},
	} {
		f.Add(t.Append(nil)[3:])
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		list, _, err := Cut(b)
		plain, general := Transfer{Format: 9, Aborted: true, ReceiverSettleMode: Some(1)}, Transfer{}
		if err == nil && plain.decodePlain(list) {
			require.NoError(t, general.decodeAny(list))
			require.Equal(t, general, plain)
		}
	})
}
