package chain

import "context"

// The means by which Prefetch can work.
const (
	ByTracer     = "prestateTracer"
	ByAccessList = "eth_createAccessList"
)

// PrefetchMeans tries Prefetch's means on an empty call, and names the best that works, if any.
func (s *State) PrefetchMeans(ctx context.Context) string {
	args := QueryOf(Asker, nil).Args()
	if _, ok := s.prefetchTrace(ctx, args, nil); ok {
		return ByTracer
	}
	if _, ok := s.prefetchAccessList(ctx, args, nil); ok {
		return ByAccessList
	}
	return ""
}
