package secured

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
)

func wrongCredentials(f *fixture) {
	const why = `(?i)password|ACL not found|permission denied`
	f.refused("a wrong secret", why, f.url(f.impostor()))
	f.refused("no credentials", why, f.url(servers.Identity{}))
	stranger := newFixture(f.T, f.kind, f.server)
	f.secrets = append(f.secrets, stranger.secrets...)
	f.refused("another namespace's identity", why, f.url(stranger.writer))

	// What an authenticated client creates is closed to others, even beneath an open root.
	if f.kind == servers.ZooKeeper {
		fresh := f.namespace + "-fresh"
		f.put(f.open(f.server.ClientURL(fresh, f.writer)), "/a", "private")
		anonymous := f.open(f.server.ClientURL("/", servers.Identity{}))
		f.denied("an anonymous read", errorOf(anonymous.Get(f.ctx, fresh+"/a")))
		f.denied("an anonymous write", errorOf(anonymous.Put(f.ctx, fresh+"/a", nil)))
		f.denied("an anonymous delete", anonymous.Delete(f.ctx, fresh+"/a", coord.AnyVersion))
	}
}

func wrongTrust(f *fixture) {
	url, other := f.url(f.writer), x509.NewCertPool()
	other.AddCert(f.selfSigned().Leaf)
	f.refused("another authority", "unknown authority", url, coord.WithTLS(&tls.Config{RootCAs: other}))
	f.refused("another name", "not elsewhere.invalid", withOptions(url, "server_name=elsewhere.invalid"))

	late := f.server.Certificates().Config()
	late.Time = func() time.Time { return time.Now().AddDate(1, 0, 0) }
	f.refused("an expired certificate", "expired", url, coord.WithTLS(late))
	f.refused("plain text", "TLS|HTTPS", strings.Replace(f.server.URL(), "+tls", "", 1)+f.namespace)
}

func wrongCertificate(f *fixture) {
	for what, certificate := range map[string]*tls.Certificate{"no certificate": {}, "a foreign certificate": f.selfSigned()} {
		config := f.server.Certificates().Config()
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
		// The server's alert races the client's first request, so once is not enough.
		for range 10 {
			f.refused(what, "tls: ", f.url(f.writer), coord.WithTLS(config))
		}
	}
}

func (f *fixture) selfSigned() *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	f.must(err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "stranger"}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	f.must(err)
	leaf, err := x509.ParseCertificate(der)
	f.must(err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

// A client that asks for TLS tells a server without it nothing.
func noFallback(f *fixture) {
	addr, sent := f.recorder()
	url := strings.Replace(f.url(f.writer), f.addr(), addr, 1)
	f.refused("+tls", "TLS|HTTPS", strings.Replace(url, "://", "+tls://", 1))
	f.refused("WithTLS", "TLS|HTTPS", url, coord.WithTLS(&tls.Config{}))
	f.wantNoSecret("the traffic", sent.String())
	if strings.Contains(sent.String(), f.namespace[1:]) {
		f.Error("a request went out in plain text")
	}

	f.open(url)
	if !strings.Contains(sent.String(), f.writer.Password+f.writer.Token) {
		f.Error("the recording misses even a secret that is sent in plain text")
	}
}

// recorder forwards connections to the server, and keeps what clients send.
func (f *fixture) recorder() (addr string, sent *transcript) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	sent = new(transcript)
	var running sync.WaitGroup
	f.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	pipe := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from) // until either end hangs up
		to.Close()
	}
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", f.addr())
			if err != nil {
				client.Close()
				continue
			}
			running.Go(func() { pipe(server, io.TeeReader(client, sent)) })
			running.Go(func() { pipe(client, server) })
		}
	})
	return listener.Addr().String(), sent
}
