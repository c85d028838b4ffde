// Package services checks package discovery.
package services

import (
	"strings"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/recipes/discovery"
)

// Cases lists this package's cases, those that take longest first.
var Cases = []kit.Case{
	{Name: "SweepDynamic", Run: sweepDynamic},
	{Name: "SweepStatic", Run: sweepStatic},
	{Name: "ReconnectionDoesNotFlicker", Run: reconnectionDoesNotFlicker},
	{Name: "ReturnsAfterSessionLoss", Run: returnsAfterSessionLoss},
	{Name: "RegisterUpdateUnregister", Run: registerUpdateUnregister},
	{Name: "StaticOutlastsItsProcess", Run: staticOutlastsItsProcess},
	{Name: "DynamicIsItsOwnersAlone", Run: dynamicIsItsOwnersAlone},
	{Name: "DamageIsSkippedAndKept", Run: damageIsSkippedAndKept},
	{Name: "Calls", Run: calls},
}

const (
	base    = "/services"
	service = "billing"
)

type details struct{ Zone string }

type instance = discovery.Instance[details]

func registry(c *kit.Client) *discovery.Registry[details] {
	return discovery.New[details](c.Client, base, discovery.WithPatience(kit.Moment))
}

func inZone(id, zone string, kind discovery.Kind) instance {
	return instance{Name: service, ID: id, Address: "10.0.0.7", Port: 8080, Payload: details{zone}, Kind: kind}
}

func register(e *kit.Env, c *kit.Client, i instance) *discovery.Registration[details] {
	reg, err := registry(c).Register(e.Context(), i)
	e.NoError(err, "an instance can be registered")
	return reg
}

func provider(e *kit.Env, c *kit.Client) *discovery.Provider[details] {
	p, err := registry(c).Provider(e.Context(), service)
	e.NoError(err, "a provider opens")
	e.Cleanup(func() { p.Close() })
	return p
}

func zones(instances []instance) string {
	lines := make([]string, len(instances))
	for n, i := range instances {
		lines[n] = i.ID + "=" + i.Payload.Zone
	}
	return strings.Join(lines, " ")
}

func stored(e *kit.Env, c *kit.Client) string {
	return zones(kit.Must(registry(c).Instances(e.Context(), service)))
}

func awaitZones(e *kit.Env, p *discovery.Provider[details], want, rule string) {
	for instances, err := range p.Watch(e.Timeout(kit.Patience)) {
		e.Require(err == nil, "%s: got %q, want %q: %v", rule, zones(p.Instances()), want, err)
		if zones(instances) == want {
			return
		}
	}
}
