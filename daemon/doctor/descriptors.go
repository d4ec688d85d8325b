package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
	"github.com/clearwatch/clearwatch/metadata/registry"
)

func (c *checker) checkDescriptors(ctx context.Context) []Check {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	settings := c.Config.Metadata
	probes := []probe{
		func() []Check { return checkSource(ctx, "metadata.registry", settings.Registry) },
	}
	if settings.KaiSign.Descriptors != "" {
		probes = append(probes, func() []Check { return checkSource(ctx, "metadata.kaisign.descriptors", settings.KaiSign.Descriptors) })
	}
	for _, source := range settings.OFAC {
		probes = append(probes, func() []Check { return checkSource(ctx, "metadata.ofac", source) })
	}
	probes = append(probes, c.checkCatalog, func() []Check { return c.checkOFACList(ctx) })
	checks := runAll(probes)

	if settings.KaiSign.ChainID == 0 {
		const detail = "its attestations are not read: metadata.kaisign is off, or sepolia is not among the chains"
		checks = append(checks, result(Off, "KaiSign", detail)...)
	}
	if len(settings.Auditors) == 0 || c.Config.Chains.ByID(auditor.ChainID) == nil {
		const detail = "their attestations do not count: metadata.auditors is off, or ethereum is not among the chains"
		checks = append(checks, result(Off, "auditors", detail)...)
	}
	return checks
}

func checkSource(ctx context.Context, key, source string) []Check {
	if source == "" {
		return result(Off, "source", "%s is off", key)
	}
	if err := registry.Probe(ctx, source); err != nil {
		fix := "check it and this machine's network; it also takes a folder, an archive, or off"
		if key == "metadata.ofac" {
			fix = "check it and this machine's network; it also takes a file, or off"
		}
		return problem(Failed, "source", key+": "+err.Error(), fix)
	}
	return result(OK, "source", "%s can be reached", key)
}

func (c *checker) checkCatalog() []Check {
	const name = "files"
	catalog, err := daemon.OpenCatalog(c.Home, c.Config, slog.New(slog.DiscardHandler))
	if err != nil {
		return problem(Failed, name, err.Error(), "create the folder, or take it out")
	}
	catalog.Load()
	status := catalog.Status()
	switch {
	case !status.RegistryOff && status.LastSync.IsZero():
		return problem(Warning, name, "the registry has not been synced", "run clearwatch metadata sync")
	case status.Refused > 0:
		detail := fmt.Sprintf("%d local, %d from the registry, and %d refused", status.Local, status.Registry, status.Refused)
		return problem(Warning, name, detail, "clearwatch status says why each was refused")
	case status.RegistryOff:
		return result(OK, name, "%d local, beside the built-in ones", status.Local)
	default:
		syncedOn := status.LastSync.Format(time.DateOnly)
		return result(OK, name, "%d local, and %d from the registry as of %s", status.Local, status.Registry, syncedOn)
	}
}

func (c *checker) checkOFACList(ctx context.Context) []Check {
	const name = "OFAC list"
	list := daemon.OFACList(c.Home, c.Config, slog.New(slog.DiscardHandler))
	if list == nil {
		return nil
	}
	list.Load(ctx)
	status := list.Status()
	if status.Addresses == 0 {
		return problem(Warning, name, "it has not been synced, so every request is review", "run clearwatch metadata sync")
	}
	return result(OK, name, "%d listed as of %s", status.Addresses, status.SyncedAt.Format(time.DateOnly))
}
