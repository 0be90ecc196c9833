// Package pemkey decrypts private keys in the forms that OpenSSL and keytool
// write: PKCS #8 with PBES2 (RFC 8018), and the older PEM headers of RFC 1423.
package pemkey

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"hash"
	"strings"
)

// The errors that a key's owner can mend with the right password.
var (
	ErrNoPassword    = errors.New("the key is encrypted")
	ErrWrongPassword = errors.New("the password does not decrypt the key")
)

var errMalformed = errors.New("the encrypted key is malformed")

// Decrypt returns the first private key in a PEM file, unencrypted and as PEM.
// A file with no encrypted key comes back as it is.
func Decrypt(data []byte, password string) ([]byte, error) {
	block, rest := pem.Decode(data)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	isPKCS8 := block != nil && block.Type == "ENCRYPTED PRIVATE KEY"
	switch {
	case !isPKCS8 && (block == nil || block.Headers["DEK-Info"] == ""):
		return data, nil
	case password == "":
		return nil, ErrNoPassword
	}
	decrypt := decryptLegacy
	if isPKCS8 {
		decrypt = decryptPKCS8
	}
	der, err := decrypt(block, password)
	if err != nil {
		return nil, err
	}
	// One wrong password in 256 leaves padding that looks right.
	if rest, err := asn1.Unmarshal(der, new([]asn1.RawValue)); err != nil || len(rest) > 0 {
		return nil, ErrWrongPassword
	}
	return pem.EncodeToMemory(&pem.Block{Type: strings.TrimPrefix(block.Type, "ENCRYPTED "), Bytes: der}), nil
}

func decryptLegacy(block *pem.Block, password string) ([]byte, error) {
	der, err := x509.DecryptPEMBlock(block, []byte(password)) //nolint:staticcheck // its padding oracle needs a peer who can supply keys
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, ErrWrongPassword
	}
	return der, err
}

const (
	oidPBES2  = "1.2.840.113549.1.5.13"
	oidPBKDF2 = "1.2.840.113549.1.5.12"

	maxIterations = 10_000_000 // some seconds' work
)

var (
	digests = map[string]func() hash.Hash{
		"":                    sha1.New, // the default, RFC 8018 §A.2
		"1.2.840.113549.2.7":  sha1.New,
		"1.2.840.113549.2.8":  sha256.New224,
		"1.2.840.113549.2.9":  sha256.New,
		"1.2.840.113549.2.10": sha512.New384,
		"1.2.840.113549.2.11": sha512.New,
	}
	ciphers = map[string]struct {
		keySize int
		new     func(key []byte) (cipher.Block, error)
	}{
		"1.2.840.113549.3.7":      {24, des.NewTripleDESCipher},
		"2.16.840.1.101.3.4.1.2":  {16, aes.NewCipher},
		"2.16.840.1.101.3.4.1.22": {24, aes.NewCipher},
		"2.16.840.1.101.3.4.1.42": {32, aes.NewCipher},
	}
)

func decryptPKCS8(block *pem.Block, password string) ([]byte, error) {
	var key struct {
		Scheme pkix.AlgorithmIdentifier
		Data   []byte
	}
	if _, err := asn1.Unmarshal(block.Bytes, &key); err != nil {
		return nil, errMalformed
	}
	var scheme struct{ Derivation, Encryption pkix.AlgorithmIdentifier }
	if err := parameters(key.Scheme, oidPBES2, &scheme); err != nil {
		return nil, err
	}
	encryption, ok := ciphers[scheme.Encryption.Algorithm.String()]
	if !ok {
		return nil, unsupported(scheme.Encryption)
	}
	secret, err := derive(scheme.Derivation, password, encryption.keySize)
	if err != nil {
		return nil, err
	}
	blocks, err := encryption.new(secret)
	if err != nil {
		return nil, err
	}
	return decryptCBC(blocks, scheme.Encryption.Parameters.Bytes, key.Data)
}

func derive(derivation pkix.AlgorithmIdentifier, password string, size int) ([]byte, error) {
	var p struct {
		Salt       []byte
		Iterations int
		KeySize    int                      `asn1:"optional"`
		Digest     pkix.AlgorithmIdentifier `asn1:"optional"`
	}
	if err := parameters(derivation, oidPBKDF2, &p); err != nil {
		return nil, err
	}
	digest, ok := digests[p.Digest.Algorithm.String()]
	switch {
	case !ok:
		return nil, unsupported(p.Digest)
	case p.Iterations < 1 || p.Iterations > maxIterations:
		return nil, fmt.Errorf("the key's password is hashed %d times, but the limit is %d", p.Iterations, maxIterations)
	}
	return pbkdf2.Key(digest, password, p.Salt, p.Iterations, size)
}

func decryptCBC(blocks cipher.Block, iv, data []byte) ([]byte, error) {
	size := blocks.BlockSize()
	if len(iv) != size || len(data) == 0 || len(data)%size != 0 {
		return nil, errMalformed
	}
	plain := make([]byte, len(data))
	cipher.NewCBCDecrypter(blocks, iv).CryptBlocks(plain, data)
	padding := int(plain[len(plain)-1])
	if padding == 0 || padding > size {
		return nil, ErrWrongPassword
	}
	return plain[:len(plain)-padding], nil
}

// parameters reads those of the one algorithm that is supported in its place.
func parameters[T any](algorithm pkix.AlgorithmIdentifier, want string, into *T) error {
	if algorithm.Algorithm.String() != want {
		return unsupported(algorithm)
	}
	if _, err := asn1.Unmarshal(algorithm.Parameters.FullBytes, into); err != nil {
		return errMalformed
	}
	return nil
}

func unsupported(algorithm pkix.AlgorithmIdentifier) error {
	return fmt.Errorf(`the key is encrypted with the algorithm %v, which is not supported; encrypt it again with "openssl pkcs8 -topk8 -v2 aes256"`,
		algorithm.Algorithm)
}
