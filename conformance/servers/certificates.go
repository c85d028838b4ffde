package servers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// Where a container finds its certificates.
const (
	caFile     = "/conf/ca.pem"
	serverFile = "/conf/server.pem" // the key and the certificate
)

// Certificates names the PEM files that a client of one server needs. The
// server's certificate is for 127.0.0.1 and localhost. Each server has an
// authority of its own, so another server's files are wrong for this one.
type Certificates struct {
	CACert    string
	Cert, Key string // set only under WithMutualTLS

	client      *tls.Config
	serverFiles map[string]string
}

// Certificates returns the client's files, or nil for a server without TLS.
func (s *Server) Certificates() *Certificates { return s.certs }

// Params returns the URL parameters cacert, cert and key, for the files that are set.
func (c *Certificates) Params() url.Values {
	params := url.Values{}
	if c != nil {
		params.Set("cacert", c.CACert)
		if c.Cert != "" {
			params.Set("cert", c.Cert)
			params.Set("key", c.Key)
		}
	}
	return params
}

// Config returns a client configuration with these certificates, or nil if c is nil.
func (c *Certificates) Config() *tls.Config {
	if c == nil {
		return nil
	}
	return c.client.Clone()
}

func (s *Server) issueCertificates() error {
	dir, err := os.MkdirTemp("", "quorate-certs-")
	if err != nil {
		return err
	}
	s.onClose(func() error { return os.RemoveAll(dir) })
	if s.certs, err = newCertificates(dir, s.mutualTLS); err != nil {
		return fmt.Errorf("issue certificates: %w", err)
	}
	return nil
}

func newCertificates(dir string, mutual bool) (*Certificates, error) {
	ca, err := issue("authority", nil)
	if err != nil {
		return nil, err
	}
	server, err := issue("server", ca)
	if err != nil {
		return nil, err
	}
	c := &Certificates{
		CACert:      filepath.Join(dir, "ca.pem"),
		client:      &tls.Config{RootCAs: x509.NewCertPool()},
		serverFiles: map[string]string{caFile: string(ca.certPEM), serverFile: string(server.keyPEM) + string(server.certPEM)},
	}
	c.client.RootCAs.AddCert(ca.cert)
	if err := os.WriteFile(c.CACert, ca.certPEM, 0o600); err != nil || !mutual {
		return c, err
	}

	client, err := issue("client", ca)
	if err != nil {
		return nil, err
	}
	c.Cert, c.Key = filepath.Join(dir, "client.pem"), filepath.Join(dir, "client-key.pem")
	c.client.Certificates = []tls.Certificate{{Certificate: [][]byte{client.cert.Raw}, PrivateKey: client.key}}
	return c, errors.Join(os.WriteFile(c.Cert, client.certPEM, 0o600), os.WriteFile(c.Key, client.keyPEM, 0o600))
}

type keyPair struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// issue makes a certificate signed by ca, or an authority if ca is nil.
func issue(name string, ca *keyPair) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "quorate-test-" + name},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(0, 0, 7),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:              []string{"localhost"},
		IPAddresses:           []net.IP{loopback.AsSlice()},
		BasicConstraintsValid: true,
	}
	if ca == nil {
		template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
		ca = &keyPair{cert: template, key: key}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, ca.cert, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(certDER)
	return &keyPair{
		cert:    cert,
		key:     key,
		certPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		keyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, err
}
