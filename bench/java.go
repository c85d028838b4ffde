package main

import (
	"context"
	_ "embed"
	"errors"
	"strings"
	"time"

	"github.com/quorate-go/quorate/internal/curator"
)

//go:embed Workloads.java
var javaSource string

// javaJobs names the method of Workloads.java that does each workload.
var javaJobs = map[string]string{
	"solo": "lockEach", "handoff": "oneLock", "hot": "oneLock", "spread": "lockEach", "fresh": "freshLocks",
	"counter": "oneCounter", "semaphore": "oneSemaphore", "queue": "oneQueue", "cache": "loadCache",
}

// java is a JVM that lasts as long as its site, so that it stays warm.
type java struct {
	*curator.JVM
	warm map[string]bool
}

// javaTrial is the Trial of Workloads.java.
type javaTrial struct {
	Hosts      string        `json:"hosts"`
	Path       string        `json:"path"`
	Clients    int           `json:"clients"`
	Goroutines int           `json:"threads"`
	Window     time.Duration `json:"window"`
	Size       int           `json:"size"`
}

func (j *java) run(ctx context.Context, job string, t javaTrial) (got sample, err error) {
	err = j.Call(ctx, "bench", &got, job, t)
	return got, err
}

func inJava(ctx context.Context, t *trial) (sample, error) {
	job, known := javaJobs[t.name]
	if !known {
		return sample{}, errors.ErrUnsupported
	}
	s := t.site
	spec := javaTrial{strings.Join(s.hosts, ","), s.namespace + t.path, t.clients, t.goroutines, t.window, 0}
	if err := s.startJava(ctx, spec); err != nil {
		return sample{}, err
	}
	switch t.name {
	case "semaphore":
		spec.Size = permits
	case "queue":
		spec.Size = t.queueItems()
	case "cache":
		path, err := s.stock(ctx, cachedNodes)
		if err != nil {
			return sample{}, err
		}
		spec.Path, spec.Size = s.namespace+path, cachedNodes
	}
	if !s.java.warm[job] {
		s.java.warm[job] = true
		if _, err := s.java.run(ctx, job, spec); err != nil {
			return sample{}, err
		}
	}
	if err := s.clear(ctx, t.path); err != nil {
		return sample{}, err
	}
	return s.java.run(ctx, job, spec)
}

// startJava starts the JVM, once, and has it compile Curator's client under the
// workload that makes the most calls.
func (s *site) startJava(ctx context.Context, spec javaTrial) error {
	if s.java != nil {
		return nil
	}
	jvm, err := curator.Start(ctx, "Workloads", javaSource)
	if err != nil {
		return err
	}
	s.add(jvm)
	s.java = &java{jvm, map[string]bool{}}
	spec.Clients, spec.Goroutines, spec.Window = 1, 64, max(5*spec.Window, 2*time.Second)
	_, err = s.java.run(ctx, "lockEach", spec)
	return err
}
