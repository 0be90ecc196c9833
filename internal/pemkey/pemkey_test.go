package pemkey

import (
	"crypto/x509"
	"encoding/pem"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Throwaway keys, as OpenSSL 3 wrote them with the password "sesame".
const (
	plainKey = `-----BEGIN PRIVATE KEY-----
MC4CAQAwBQYDK2VwBCIEIC+NDGoYkNpzpCjruzpemKVbVnKIYcPugdV3Dkx3TWCg
-----END PRIVATE KEY-----
`
	aesKey = `-----BEGIN ENCRYPTED PRIVATE KEY-----
MIGbMFcGCSqGSIb3DQEFDTBKMCkGCSqGSIb3DQEFDDAcBAhljxxiKQdm6AICCAAw
DAYIKoZIhvcNAgkFADAdBglghkgBZQMEASoEENUkVp3TdnQK/YsEZn138MYEQFec
K3WI+KXXXj1OeYDG/jkan8yDMKPRtJpW2TYuqXy0GdGbr/G+Iltr5OsEt53MvAv4
cDQzybXo2hYtbHFtdrA=
-----END ENCRYPTED PRIVATE KEY-----
`
	tripleDESKey = `-----BEGIN ENCRYPTED PRIVATE KEY-----
MHwwQAYJKoZIhvcNAQUNMDMwGwYJKoZIhvcNAQUMMA4ECFMp6Cuaza5eAgIIADAU
BggqhkiG9w0DBwQIbQZezqt7Di0EOD//4YZUhBPojvy7Fng9QR1Neqcjzp9cpDii
WP4PXZ3JMx081+RdAD9jdFrX41F0E8D1Zn65ktJb
-----END ENCRYPTED PRIVATE KEY-----
`
	scryptKey = `-----BEGIN ENCRYPTED PRIVATE KEY-----
MIGTME8GCSqGSIb3DQEFDTBCMCEGCSsGAQQB2kcECzAUBAhyrfxHbumErwICQAAC
AQgCAQEwHQYJYIZIAWUDBAEqBBAv6MGV1oimxmkQ5oagBJm2BEBYTMBOwCvmCHMa
BkcPhJTqA0yIhJt+H2WRYK/28UwQxlfV7pnSMcpPZAj5kli0Av9c8Q19bxIoxA7L
97bwj83f
-----END ENCRYPTED PRIVATE KEY-----
`
	legacyKey = `-----BEGIN EC PRIVATE KEY-----
Proc-Type: 4,ENCRYPTED
DEK-Info: AES-128-CBC,6FA9D6B140A724F6C2B232EE1C391595

ETuD/RiMgrWGkzcGimusvWZy0QSyl78k24pBJgegG3vH/2Aub+Xjue4649miaq8q
j3/xzxRQEFiy9DcCgsvbsVyb0LSn4Ihdvu28FlLCUBTUUunqxdDQCOquqwi5Lri3
yjbRa85gPz6IBzljeRv1bRxEn+GyPx+oJvc/HCsBuTo=
-----END EC PRIVATE KEY-----
`
)

func TestEncryptedKeysAreDecrypted(t *testing.T) {
	const preamble = "Bag Attributes\n-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	for _, key := range []string{plainKey, aesKey, tripleDESKey, preamble + aesKey} {
		got, err := Decrypt([]byte(key), "sesame")
		require.NoError(t, err)
		assert.Equal(t, plainKey, string(got))
	}

	got, err := Decrypt([]byte(legacyKey), "sesame")
	require.NoError(t, err)
	block, _ := pem.Decode(got)
	_, err = x509.ParseECPrivateKey(block.Bytes)
	assert.NoError(t, err)
}

func TestErrorsSayWhatToMend(t *testing.T) {
	for _, key := range []string{aesKey, tripleDESKey, legacyKey} {
		_, err := Decrypt([]byte(key), "")
		assert.ErrorIs(t, err, ErrNoPassword)
		_, err = Decrypt([]byte(key), "barley")
		assert.ErrorIs(t, err, ErrWrongPassword)
	}
	_, err := Decrypt([]byte(scryptKey), "sesame")
	assert.ErrorContains(t, err, "openssl pkcs8")
}

func FuzzDecryptPKCS8(f *testing.F) {
	for _, key := range []string{aesKey, tripleDESKey, scryptKey} {
		block, _ := pem.Decode([]byte(key))
		f.Add(block.Bytes)
	}
	f.Fuzz(func(t *testing.T, der []byte) {
		got, err := Decrypt(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der}), "sesame")
		assert.Equal(t, err == nil, got != nil)
	})
}
