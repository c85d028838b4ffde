package rpc

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

const secret = "correct-horse-battery"

func TestOnlyLoopbackGoesUnsecured(t *testing.T) {
	encrypted, token := WithTLS(&tls.Config{}), WithToken(secret)
	certificates := func(auth tls.ClientAuthType, pool *x509.CertPool) Option {
		return WithTLS(&tls.Config{ClientAuth: auth, ClientCAs: pool})
	}
	for name, test := range map[string]struct {
		options []Option
		secured bool
	}{
		"nothing":                 {nil, false},
		"token":                   {[]Option{token}, false},
		"token and nil TLS":       {[]Option{token, WithTLS(nil)}, false},
		"TLS":                     {[]Option{encrypted}, false},
		"optional certificates":   {[]Option{certificates(tls.VerifyClientCertIfGiven, x509.NewCertPool())}, false},
		"unverified certificates": {[]Option{certificates(tls.RequireAnyClientCert, x509.NewCertPool())}, false},
		"public certificates":     {[]Option{certificates(tls.RequireAndVerifyClientCert, nil)}, false},
		"certificates":            {[]Option{certificates(tls.RequireAndVerifyClientCert, x509.NewCertPool())}, true},
		"TLS and token":           {[]Option{encrypted, token}, true},
	} {
		var s settings
		for _, option := range test.options {
			option(&s)
		}
		for ip, loopback := range map[string]bool{"": false, "0.0.0.0": false, "::": false, "192.0.2.1": false, "127.0.0.1": true, "::1": true} {
			if err := s.check(net.ParseIP(ip)); (err == nil) != (loopback || test.secured) {
				t.Errorf("%s on %q gave %v", name, ip, err)
			}
		}
	}
}

func TestWeakTokensAreRefused(t *testing.T) {
	for _, token := range []string{"", "hunter2", secret + "\n", secret + " x"} {
		_, err := Listen("127.0.0.1:0", WithToken(token))
		if !errors.Is(err, coord.ErrConfig) || token != "" && strings.Contains(err.Error(), token) {
			t.Errorf("the token %q gave %v", token, err)
		}
	}
}

func TestGate(t *testing.T) {
	const create = `{"ops": [{"create": {"path": "/a"}}]}`
	for name, test := range map[string]struct {
		method, body, header, value string
		want                        int
	}{
		"a program":         {want: 200},
		"localhost":         {header: "Host", value: "localhost:7460", want: 200},
		"IPv6 loopback":     {header: "Host", value: "[::1]:7460", want: 200},
		"Node's fetch":      {header: "Sec-Fetch-Mode", value: "cors", want: 200},
		"a page":            {header: "Origin", value: "https://page.example", want: 403},
		"a local page":      {header: "Origin", value: "http://localhost", want: 403},
		"a sandboxed page":  {header: "Origin", value: "null", want: 403},
		"fetch metadata":    {header: "Sec-Fetch-Site", value: "cross-site", want: 403},
		"a preflight":       {method: "OPTIONS", header: "Origin", value: "https://page.example", want: 403},
		"a rebound name":    {header: "Host", value: "127.0.0.1.page.example:7460", want: 403},
		"a form":            {header: "Content-Type", value: "text/plain", want: 415},
		"a link":            {method: "GET", want: 405},
		"no token":          {header: "Authorization", want: 401},
		"a wrong token":     {header: "Authorization", value: "Bearer " + secret + "x", want: 401},
		"another scheme":    {header: "Authorization", value: "Basic " + secret, want: 401},
		"a misspelt field":  {body: `{"ops": [{"create": {"path": "/a", "sequental": true}}]}`, want: 400},
		"and with charset":  {body: `{"ops": [{"create": {"path": "/a", "x": 1}}]}`, header: "Content-Type", value: "application/json; charset=utf-8", want: 400},
		"a compressed body": {header: "Content-Encoding", value: "gzip", want: 501},
	} {
		t.Run(name, func(t *testing.T) {
			c := coordtest.New(t).Client()
			url := serve(t, c, WithToken(secret)).url + pb.CoordServiceCommitProcedure
			request, err := http.NewRequestWithContext(t.Context(), cmp.Or(test.method, "POST"), url, strings.NewReader(cmp.Or(test.body, create)))
			must(t, err)
			request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + secret}}
			if test.header == "Host" {
				request.Host = test.value
			} else if test.header != "" {
				request.Header.Set(test.header, test.value)
			}
			response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
			must(t, err)
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			created, err := c.Exists(t.Context(), "/a")
			if err != nil || response.StatusCode != test.want || created != (test.want == 200) {
				t.Errorf("got %s %s, and created is %v (%v)", response.Status, body, created, err)
			}
			if response.Header.Get("Access-Control-Allow-Origin") != "" || strings.Contains(string(body), secret) {
				t.Errorf("the reply gives too much away: %v %s", response.Header, body)
			}
		})
	}
}

func TestSecuredServerAnswersToAnyName(t *testing.T) {
	request := httptest.NewRequest("POST", "https://coord.example/", nil)
	request.Header.Set("Authorization", "bearer "+secret)
	s := settings{tls: &tls.Config{}}
	if s.admit(request) == nil {
		t.Error("TLS alone lifted the check of the host")
	}
	WithToken(secret)(&s)
	must(t, s.admit(request))
}
