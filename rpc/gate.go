package rpc

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"connectrpc.com/connect"
)

// gate turns away those who may not call, before their request's body is read.
func (s *settings) gate(next http.Handler) http.Handler {
	refusals := connect.NewErrorWriter()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w = impatientWriter{w, http.NewResponseController(w)}
		if err := s.admit(r); err != nil {
			_ = refusals.Write(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *settings) admit(r *http.Request) error {
	switch {
	// Browsers put Origin on every POST, and no page can take it off. No method
	// of the service answers anything but a POST.
	case r.Header["Origin"] != nil || r.Header["Sec-Fetch-Site"] != nil:
		return connect.NewError(connect.CodePermissionDenied, errors.New("requests from web pages are refused"))
	// A page can point a name of its own at loopback, but has no certificate for it here.
	case !s.secured() && !loopbackHost(r.Host):
		return connect.NewError(connect.CodePermissionDenied, errors.New("the Host header must be localhost or a loopback address"))
	case s.token != nil && !bears(r, *s.token):
		return connect.NewError(connect.CodeUnauthenticated, errors.New("the Authorization header must be Bearer and the server's token"))
	}
	return nil
}

func loopbackHost(hostport string) bool {
	host := (&url.URL{Host: hostport}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// bears compares hashes, so that the time it takes does not even tell the token's length.
func bears(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// An impatientWriter gives up on a caller that has stopped reading. The server's
// own WriteTimeout would bound the whole of a stream, and not each write.
type impatientWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (w impatientWriter) Write(data []byte) (int, error) {
	defer w.hurry()()
	return w.ResponseWriter.Write(data)
}

func (w impatientWriter) Flush() {
	defer w.hurry()()
	_ = w.control.Flush() // a failure ends the request's context
}

func (w impatientWriter) hurry() (relax func()) {
	_ = w.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	return func() { _ = w.control.SetWriteDeadline(time.Time{}) }
}
