//go:build unix

package main

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"

	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

const serveSecret = "correct-horse-battery"

// startServe runs "coordctl serve". The service itself is tested on every
// backend in package rpc, so memory will do.
func startServe(t *testing.T, env []string, args ...string) (cmd *exec.Cmd, url string, stderr *strings.Builder) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	cmd = exec.CommandContext(ctx, "coordctl", append([]string{"serve", "--verbose", "--url", "mem://test?ttl=1m", "--listen", "127.0.0.1:0"}, args...)...)
	stderr = new(strings.Builder)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), stderr
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait()
	})
	if url, err = bufio.NewReader(stdout).ReadString('\n'); err != nil {
		_ = cmd.Wait()
	}
	return cmd, strings.TrimSpace(url), stderr
}

// selfSigned writes a certificate and its key to one file. It serves both sides, and is its own authority.
func selfSigned(t *testing.T) (file string, pair tls.Certificate) {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	pair, err = tls.X509KeyPair(both, both)
	check(t, err)
	return serveFile(t, string(both)), pair
}

func serveFile(t *testing.T, content string) string {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func TestServeAdmitsOnlyThoseWithCredentials(t *testing.T) {
	t.Parallel()
	serverFile, serverPair := selfSigned(t)
	clientFile, clientPair := selfSigned(t)
	_, strangerPair := selfSigned(t)
	roots := x509.NewCertPool()
	roots.AddCert(serverPair.Leaf)
	admitted := func(url, token string, certificates ...tls.Certificate) bool {
		transport := &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: certificates}}
		defer transport.CloseIdleConnections()
		ctx, call := connect.NewClientContext(t.Context())
		call.RequestHeader().Set("Authorization", "Bearer "+token)
		_, err := pb.NewCoordServiceClient(&http.Client{Transport: transport}, url).GetCounter(ctx, &pb.GetCounterRequest{Path: "/n"})
		return err == nil
	}

	cmd, url, stderr := startServe(t, []string{serveTokenVariable + "=" + serveSecret})
	if !admitted(url, serveSecret) || admitted(url, serveSecret+"x") {
		t.Error("a token from the environment is misjudged")
	}
	check(t, cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); err != nil || strings.Contains(stderr.String(), serveSecret) {
		t.Errorf("it ended with %v, and logged:\n%s", err, stderr)
	}

	_, url, _ = startServe(t, nil, "--tls-cert", serverFile, "--tls-key", serverFile, "--token-file", serveFile(t, serveSecret+"\n"))
	if !admitted(url, serveSecret) || admitted(url, "") || admitted(strings.Replace(url, "https", "http", 1), serveSecret) {
		t.Error("a token from a file is misjudged")
	}

	_, url, _ = startServe(t, nil, "--tls-cert", serverFile, "--tls-key", serverFile, "--client-ca", clientFile)
	if !admitted(url, "", clientPair) || admitted(url, "", strangerPair) || admitted(url, "") {
		t.Error("a client certificate is misjudged")
	}
}

func TestServeRefusesUnsafeSettings(t *testing.T) {
	t.Parallel()
	cert, _ := selfSigned(t)
	for want, args := range map[string][]string{
		"needs TLS":                {"--listen", ":0", "--token-file", serveFile(t, serveSecret)},
		"a token or client":        {"--listen", ":0", "--tls-cert", cert, "--tls-key", cert},
		"missing port":             {"--listen", "127.0.0.1"},
		"--token-file is empty":    {"--token-file="},
		"at least 16":              {"--token-file", serveFile(t, "\n")},
		"cannot read --token-file": {"--token-file", serveSecret},
		"needs both":               {"--client-ca", cert},
		"holds no PEM":             {"--tls-cert", cert, "--tls-key", cert, "--client-ca", serveFile(t, "x")},
	} {
		cmd, url, stderr := startServe(t, nil, args...)
		if url != "" {
			t.Fatalf("%q is serving", args)
		}
		if said := stderr.String(); cmd.ProcessState.ExitCode() != exitUsage || !strings.Contains(said, want) || strings.Contains(said, serveSecret) {
			t.Errorf("%q gave %v and %q, want %q", args, cmd.ProcessState, said, want)
		}
	}
}

func TestServeOutlastsItsHoldersOnTerm(t *testing.T) {
	t.Parallel()
	cmd, url, stderr := startServe(t, nil)
	ctx, client := t.Context(), pb.NewCoordServiceClient(http.DefaultClient, url)
	stream, err := client.Lock(ctx, &pb.LockRequest{Path: "/l", Terms: &pb.Terms{ClockMs: new(int64(0))}})
	check(t, err)
	defer stream.Close()
	var lease string
	for held := false; !held && stream.Receive(); {
		lease, held = stream.Msg().Id, stream.Msg().Held
	}
	check(t, stream.Err())

	check(t, cmd.Process.Signal(syscall.SIGTERM))
	if stream.Receive() || connect.CodeOf(stream.Err()) != connect.CodeUnavailable {
		t.Errorf("the stream ended with %v", stream.Err())
	}
	_, err = client.Commit(ctx, &pb.CommitRequest{Ops: []*pb.Op{{Kind: &pb.Op_Guard{Guard: lease}}}})
	check(t, err)
	_, err = client.Release(ctx, &pb.ReleaseRequest{Lease: lease})
	check(t, err)
	if err := cmd.Wait(); err != nil {
		t.Errorf("it ended with %v:\n%s", err, stderr)
	}
}
