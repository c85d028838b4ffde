// Package curator compiles a Java class against Apache Curator and calls its
// methods in a JVM, for the tests and benchmarks that run beside the original.
package curator

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// ClasspathVariable names the variable that replaces Debian's jars.
const ClasspathVariable = "QUORATE_TEST_CURATOR_CLASSPATH"

const advice = "on Debian, install default-jdk-headless, libcurator-recipes-java, libcurator-discovery-java " +
	"and libzookeeper-java; elsewhere, install JDK 17 or later and set " + ClasspathVariable +
	" to the jars of curator-x-discovery 5.4.0 and its dependencies"

var debianJars = strings.Fields(`curator-client curator-framework curator-recipes curator-x-discovery
	zookeeper zookeeper-jute guava slf4j-api slf4j-nop jackson-core jackson-databind jackson-annotations
	metrics-core snappy-java commons-io`)

//go:embed Bridge.java
var bridgeSource string

func classpath() string {
	if path := os.Getenv(ClasspathVariable); path != "" {
		return path
	}
	return "/usr/share/java/" + strings.Join(debianJars, ".jar:/usr/share/java/") + ".jar"
}

// A JVM runs instances of one class. It is safe for concurrent use.
type JVM struct {
	dir    string
	cmd    *exec.Cmd
	exited chan struct{}

	mu      sync.Mutex
	stdin   io.WriteCloser
	lastID  int
	pending map[int]chan reply
}

type request struct {
	ID     int    `json:"id"`
	Actor  string `json:"actor"`
	Method string `json:"method"`
	Args   []any  `json:"args"`
}

type reply struct {
	ID     int
	Result json.RawMessage
	Error  string
}

// Start compiles the source of the public class and starts a JVM for it. The
// context bounds the compiling alone. The JVM ends at Close, or with this process.
func Start(ctx context.Context, class, source string) (_ *JVM, err error) {
	dir, err := os.MkdirTemp("", "quorate-curator")
	if err != nil {
		return nil, err
	}
	j := &JVM{dir: dir, exited: make(chan struct{}), pending: map[int]chan reply{}}
	if err = j.compile(ctx, map[string]string{"Bridge": bridgeSource, class: source}); err == nil {
		err = j.launch(class)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("run %s with Curator (%s): %w", class, advice, err), os.RemoveAll(dir))
	}
	return j, nil
}

func (j *JVM) compile(ctx context.Context, sources map[string]string) error {
	args := []string{"-J-XX:TieredStopAtLevel=1", "-proc:none", "-Xmaxerrs", "5", "-encoding", "UTF-8", "-cp", classpath(), "-d", j.dir}
	for class, source := range sources {
		file := filepath.Join(j.dir, class+".java")
		if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
			return err
		}
		args = append(args, file)
	}
	if output, err := exec.CommandContext(ctx, "javac", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("javac: %w\n%s", err, output)
	}
	return nil
}

func (j *JVM) launch(class string) (err error) {
	j.cmd = exec.Command("java", "-cp", j.dir+string(os.PathListSeparator)+classpath(), "Bridge", class)
	j.cmd.Stderr = os.Stderr
	if j.stdin, err = j.cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, err := j.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := j.cmd.Start(); err != nil {
		return err
	}
	go j.deliver(json.NewDecoder(stdout))
	return nil
}

func (j *JVM) deliver(replies *json.Decoder) {
	defer close(j.exited)
	for {
		var r reply
		if replies.Decode(&r) != nil {
			return
		}
		j.mu.Lock()
		j.pending[r.ID] <- r
		delete(j.pending, r.ID)
		j.mu.Unlock()
	}
}

// Call calls a public method on the named actor and decodes what it returns
// into result, unless that is nil. An actor is an instance of the class, made at
// its first call, with a thread of its own: Curator's locks belong to threads.
func (j *JVM) Call(ctx context.Context, actor string, result any, method string, args ...any) error {
	answer := make(chan reply, 1)
	j.mu.Lock()
	j.lastID++
	j.pending[j.lastID] = answer
	err := json.NewEncoder(j.stdin).Encode(request{j.lastID, actor, method, args})
	j.mu.Unlock()
	if err == nil {
		err = j.await(ctx, answer, result)
	}
	if err != nil {
		return fmt.Errorf("call Java's %s: %w", method, err)
	}
	return nil
}

func (j *JVM) await(ctx context.Context, answer <-chan reply, result any) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-j.exited:
		return errors.New("the JVM has exited")
	case r := <-answer:
		if r.Error != "" {
			return errors.New(r.Error)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(r.Result, result)
	}
}

// Close ends the JVM and removes the compiled classes.
func (j *JVM) Close() error {
	err := j.stdin.Close()
	<-j.exited
	return errors.Join(err, j.cmd.Wait(), os.RemoveAll(j.dir))
}
