package client

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"net/url"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// pageSize is how many entries one request asks for.
const pageSize = 100

// Verdicts lists the verdicts that match, newest first, and fetches pages as they are needed. An error ends the list.
// The filter's Limit bounds the whole list; zero means all.
func (c *Client) Verdicts(ctx context.Context, filter verdict.Filter) iter.Seq2[*verdict.Verdict, error] {
	query := sharedQuery(filter.Wallet, filter.ChainID, filter.Since, filter.Until)
	query.Set("decision", string(filter.Decision))
	query.Set("source", string(filter.Source))
	query.Set("finding", filter.Finding)
	query.Set("agent", filter.Agent)
	query.Set("state", string(filter.State))
	if filter.Counterparty != nil {
		query.Set("counterparty", filter.Counterparty.Hex())
	}
	if filter.TxHash != nil {
		query.Set("txHash", filter.TxHash.Hex())
	}
	return opened(c.entries(ctx, "/v1/verdicts", query, filter.Paging), c.openVerdict)
}

// Alerts lists alerts as Verdicts lists verdicts. An alert from before the guard signed its alerts comes unverified, with a nil Proof.
func (c *Client) Alerts(ctx context.Context, filter verdict.AlertFilter) iter.Seq2[*verdict.Alert, error] {
	query := sharedQuery(filter.Wallet, filter.ChainID, filter.Since, filter.Until)
	query.Set("severity", string(filter.Severity))
	query.Set("code", string(filter.Code))
	query.Set("agent", filter.Agent)
	if filter.Open {
		query.Set("open", "true")
	}
	return opened(c.entries(ctx, "/v1/alerts", query, filter.Paging), c.openAlert)
}

func (c *Client) openAlert(sealed []byte) (*verdict.Alert, error) {
	var alert verdict.Alert
	if err := json.Unmarshal(sealed, &alert); err != nil {
		return nil, fmt.Errorf("read the guard's answer: %w", err)
	}
	if alert.Proof == nil {
		return &alert, nil
	}
	document, err := c.open(sealed, proof.Alert)
	return document.Alert, err
}

// sharedQuery has the filters that both lists take. The guard passes over a filter that is empty.
func sharedQuery(wallet *common.Address, chainID uint64, since, until time.Time) url.Values {
	query := url.Values{}
	if wallet != nil {
		query.Set("wallet", wallet.Hex())
	}
	if chainID != 0 {
		query.Set("chainId", strconv.FormatUint(chainID, 10))
	}
	if !since.IsZero() {
		query.Set("since", since.Format(time.RFC3339Nano))
	}
	if !until.IsZero() {
		query.Set("until", until.Format(time.RFC3339Nano))
	}
	return query
}

// entries yields the entries of a list as they came, page after page.
func (c *Client) entries(ctx context.Context, path string, filters url.Values, paging verdict.Paging) iter.Seq2[[]byte, error] {
	size := pageSize
	if paging.Limit > 0 {
		size = min(size, paging.Limit)
	}
	return func(yield func([]byte, error) bool) {
		count := 0
		for cursor := strconv.FormatUint(paging.Before, 10); cursor != ""; {
			page, err := c.fetchPage(ctx, path, filters, cursor, size)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, entry := range page.Items {
				count++
				if !yield(entry, nil) || count == paging.Limit {
					return
				}
			}
			cursor = page.Next
		}
	}
}

func (c *Client) fetchPage(ctx context.Context, path string, filters url.Values, cursor string, size int) (rawPage, error) {
	query := url.Values{"cursor": {cursor}, "limit": {strconv.Itoa(size)}}
	maps.Copy(query, filters)
	answer, err := c.conn.Get(ctx, path, query)
	if err != nil {
		return rawPage{}, err
	}
	var page rawPage
	if err := json.Unmarshal(answer, &page); err != nil {
		return rawPage{}, fmt.Errorf("read the guard's answer: %w", err)
	}
	return page, nil
}

// rawPage keeps each entry's bytes, which its proof covers.
type rawPage = verdict.Page[jsontext.Value]

// opened verifies each entry, and stops at the first error.
func opened[T any](entries iter.Seq2[[]byte, error], open func([]byte) (*T, error)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for sealed, err := range entries {
			var entry *T
			if err == nil {
				entry, err = open(sealed)
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}
