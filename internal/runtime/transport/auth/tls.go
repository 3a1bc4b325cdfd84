package auth

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"math/big"
	"net"
	"time"
)

// TLS gives the settings of TLS 1.3 under which both ends show a certificate whose key is derived from
// the secret, and trust no other.
func (k Key) TLS() (*tls.Config, error) {
	const name = "tutti"
	seed, err := hkdf.Key(sha256.New, k.Secret, k.Protocol[:], "certificate key", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(seed)
	// Ed25519 signs without randomness, so all ranks make the same certificate. It suits any host's clock.
	certificate := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{name}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	encoded, err := x509.CreateCertificate(rand.Reader, certificate, certificate, private.Public(), private)
	if err != nil {
		return nil, err
	}
	if certificate, err = x509.ParseCertificate(encoded); err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: private, Leaf: certificate}},
		ServerName:   name, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	}, nil
}

// Encrypt makes the TLS handshake, as tls.Client or tls.Server. All ranks have one certificate, so the
// session's signature goes in as the protocol's name: no relay can then join two other ranks.
func (s Session) Encrypt(conn net.Conn, config *tls.Config, role func(net.Conn, *tls.Config) *tls.Conn) (*tls.Conn, error) {
	id := s.sign("session")
	config = config.Clone()
	config.NextProtos = []string{hex.EncodeToString(id)}
	encrypted := role(conn, config)
	return encrypted, encrypted.Handshake()
}
