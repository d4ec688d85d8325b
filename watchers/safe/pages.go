package safe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"

	json "github.com/go-json-experiment/json/v1"
)

// page is a part of a list.
type page struct {
	Count int `json:"count"`
	// Next only says that there is more. It is never followed, as it could name any host.
	Next    string            `json:"next"`
	Results []json.RawMessage `json:"results"`
}

func (s *service) page(ctx context.Context, path string, query url.Values, offset int) (p page, err error) {
	query = maps.Clone(query)
	query.Set("limit", strconv.Itoa(pageSize))
	query.Set("offset", strconv.Itoa(offset))
	err = s.get(ctx, path, query, &p)
	if err == nil && p.Results == nil {
		err = errors.New("the Safe service's answer is not a list, so safe_api may be wrong")
	}
	if len(p.Results) > pageSize {
		p.Results = p.Results[:pageSize]
		p.Next = "more"
	}
	return p, err
}

// maxListed bounds the signed transactions of one Safe, and also its messages.
const maxListed = 3 * pageSize

var errTooMany = fmt.Errorf("more than %d signed proposals are waiting, and the rest are not judged", maxListed)

// list reads pages until the list ends, or an item is past what is wanted.
// With an error it returns what it has.
func (s *service) list(
	ctx context.Context, path string, query url.Values, past func(json.RawMessage) bool,
) (items []json.RawMessage, _ error) {
	// This bound is for a service whose pages are smaller than we ask for.
	const maxPages = 15
	for range maxPages {
		p, err := s.page(ctx, path, query, len(items))
		if err != nil {
			return items, err
		}
		for _, item := range p.Results {
			if past(item) {
				return items, nil
			}
			items = append(items, item)
		}
		if p.Next == "" {
			return items, nil
		}
		if len(items) >= maxListed {
			break
		}
	}
	return items, errTooMany
}
